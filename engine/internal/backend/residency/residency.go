// Package residency decides which experts stay in memory. It does no I/O.
//
// Each expert has a running mean of the part of the tokens that visit it, and the one with
// the lowest gives up its slot. A prompt visits nearly all, which would flush a cache that
// goes by recency. Here those that it reads pass through the same few slots.
package residency

const (
	// memoryTokens is about how far back the means reach.
	memoryTokens = 256
	// mostWeight is the tokens that one step counts as, so that a prompt does not outweigh
	// the answers around it.
	mostWeight = 4
	// forgotten keeps a mean from decaying into the denormal numbers, which are slow.
	forgotten = 1e-20
)

// None is the slot of an expert that has none, and the expert of an empty slot.
const None = -1

// A Hold says how firmly an expert keeps its slot.
type Hold uint8

// The holds.
const (
	Idle   Hold = iota
	Wanted      // later in this step
	Busy        // being read or computed with
)

// A Cache deals out equal slots among experts, which count from 0.
type Cache struct {
	experts []expert
	holders []int32 // by slot
	filled  int     // slots
}

type expert struct {
	use  float32
	slot int32
	hold Hold
}

// New returns a cache whose slots are empty.
func New(experts, slots int) *Cache {
	c := &Cache{experts: make([]expert, experts), holders: make([]int32, slots)}
	for i := range c.experts {
		c.experts[i].slot = None
	}
	return c
}

// Record notes how many of a step's tokens visit an expert. Each of a layer is told of each step.
func (c *Cache) Record(expert, visits, tokens int) {
	e, rate := &c.experts[expert], float32(min(tokens, mostWeight))/memoryTokens
	e.use += rate * (float32(visits)/float32(tokens) - e.use)
	if e.use < forgotten {
		e.use = 0
	}
}

// Slot returns an expert's, or None.
func (c *Cache) Slot(expert int) int { return int(c.experts[expert].slot) }

// SetHold changes an expert's.
func (c *Cache) SetHold(expert int, h Hold) { c.experts[expert].hold = h }

// Admit gives an expert the slot of the least used among those with the weakest hold, and
// returns it. If all have more than some hold, it returns None.
func (c *Cache) Admit(expert int, breaks Hold) int {
	slot := c.filled
	if slot < len(c.holders) {
		c.filled++
	} else if slot = c.weakest(breaks); slot == None {
		return None
	} else {
		c.experts[c.holders[slot]].slot = None
	}
	c.holders[slot], c.experts[expert].slot = int32(expert), int32(slot)
	return slot
}

func (c *Cache) weakest(breaks Hold) int {
	slot, least := None, expert{hold: breaks + 1}
	for i, holder := range c.holders {
		if e := c.experts[holder]; e.hold < least.hold || e.hold == least.hold && e.use < least.use {
			slot, least = i, e
		}
	}
	return slot
}
