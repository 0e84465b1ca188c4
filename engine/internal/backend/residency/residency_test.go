package residency

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

const layers, experts, active = 4, 64, 4

// A topic favours each layer's experts by Zipf's law, in an order of its own.
type topic struct {
	rng    *rand.Rand
	order  [layers][]int
	totals []float64
}

func newTopic(seed uint64) *topic {
	t, total := &topic{rng: rand.New(rand.NewPCG(seed, 0))}, 0.0
	for rank := range experts {
		total += 1 / float64(1+rank)
		t.totals = append(t.totals, total)
	}
	for layer := range t.order {
		t.order[layer] = t.rng.Perm(experts)
	}
	return t
}

func (t *topic) visits(layer, tokens int) (visits [experts]int) {
	for range tokens {
		var chosen []int
		for len(chosen) < active {
			rank, _ := slices.BinarySearch(t.totals, t.rng.Float64()*t.totals[experts-1])
			if !slices.Contains(chosen, rank) {
				chosen = append(chosen, rank)
				visits[t.order[layer][rank]]++
			}
		}
	}
	return visits
}

// misses returns the part of the experts wanted in some steps that had to be read.
func (t *topic) misses(c *Cache, steps, tokens int) float64 {
	var missed, wanted float64
	for step := range steps * layers {
		first, visits := step%layers*experts, t.visits(step%layers, tokens)
		for e, n := range visits {
			c.Record(first+e, n, tokens)
			c.SetHold(first+e, Hold(min(n, 1)))
		}
		for e, n := range visits {
			if n > 0 && c.Slot(first+e) == None {
				c.Admit(first+e, Wanted)
				missed++
			}
			c.SetHold(first+e, Idle)
			wanted += float64(min(n, 1))
		}
	}
	return missed / wanted
}

// leastMisses is that of a cache which knows the better half.
func (t *topic) leastMisses() float64 {
	const tokens = 2000
	visits, missed := t.visits(0, tokens), 0
	for _, e := range t.order[0][experts/2:] {
		missed += visits[e]
	}
	return float64(missed) / (tokens * active)
}

func TestTheFavouredStayThroughPromptsAndGiveWayToAnotherTopic(t *testing.T) {
	c, first, second := New(layers*experts, layers*experts/2), newTopic(1), newTopic(2)
	least := first.leastMisses()
	check := func(when string, got float64) {
		t.Logf("%s: %.3f, where %.3f is the least", when, got, least)
		if got > 1.3*least {
			t.Errorf("%s, %.2f of the experts are read, where %.2f would do", when, got, least)
		}
	}
	first.misses(c, 300, 1)
	check("in an answer", first.misses(c, 200, 1))

	// A cache that goes by recency would read nearly all, and keep only the last layers'.
	if got := second.misses(c, 4, 256); math.Abs(got-0.5) > 0.05 {
		t.Errorf("a prompt reads %.2f of its experts", got)
	}
	check("after a prompt", first.misses(c, 30, 1))

	second.misses(c, 400, 1)
	check("on another topic", second.misses(c, 200, 1))
}

func TestHeldExpertsKeepTheirSlots(t *testing.T) {
	c := New(4, 2)
	for e, hold := range []Hold{Busy, Wanted} {
		c.Admit(e, Idle)
		c.SetHold(e, hold)
	}
	c.Record(1, 1, 1)
	if slot := c.Admit(2, Idle); slot != None {
		t.Errorf("reading ahead has taken slot %d", slot)
	}
	if slot := c.Admit(2, Wanted); slot != 1 || c.Slot(1) != None || c.Slot(0) != 0 {
		t.Errorf("slot %d is taken, and the others have %d and %d", slot, c.Slot(0), c.Slot(1))
	}
}
