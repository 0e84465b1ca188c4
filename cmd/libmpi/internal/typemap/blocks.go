package typemap

import "github.com/goclust/goclust/ranks"

// Block is Length elements, the first of them Offset bytes from the address.
type Block struct {
	Of             *Map
	Length, Offset int
}

// The markers of MPI-1, which as the type of a struct's block set one of its bounds.
var (
	LowerMarker = new(Map)
	UpperMarker = new(Map)
)

// Indexed returns the Map of a block of m at each offset, which counts in units of so many
// bytes. There is a length for each, or one for all.
func (m *Map) Indexed(lengths, offsets []int, unit int) (Map, error) {
	if m.Dense() && m.Size > 0 && m.LowerBound == 0 {
		return m.indexedRuns(lengths, offsets, unit)
	}
	all, err := join(len(offsets), unit == 1, func(i int) Block {
		return Block{m, lengths[min(i, len(lengths)-1)], Times(offsets[i], unit)}
	})
	all.Signature = m.Signature // even if it is empty
	return all, err
}

// indexedRuns is Indexed, several times as fast, where each block is a run that fills its bounds.
func (m *Map) indexedRuns(lengths, offsets []int, unit int) (Map, error) {
	parts := make([]ranks.Pattern, 0, len(offsets))
	for i, offset := range offsets {
		if length := lengths[min(i, len(lengths)-1)]; length > 0 {
			parts = append(parts, ranks.Consecutive(Times(length, m.Size)).Shift(Times(offset, unit)))
		}
	}
	if len(parts) == 0 {
		return m.Contiguous(0)
	}
	all := Map{Signature: m.Signature, alignment: m.alignment, bounded: true}
	err := all.placeParts(parts, unit == 1)
	all.LowerBound, all.Extent = all.TrueLowerBound, all.TrueExtent
	return all, err
}

// join returns the Map of n blocks, with no padding. Their offsets may be addresses.
func join(n int, addresses bool, block func(i int) Block) (Map, error) {
	var all, run Map
	var last Block
	var terms []term
	parts := make([]ranks.Pattern, 0, n)
	for i := range n {
		b := block(i)
		if b.Length == 0 {
			continue
		}
		if b.Of != last.Of || b.Length != last.Length { // or else they share a Pattern
			var err error
			if run, err = b.Of.Contiguous(b.Length); err != nil {
				return Map{}, err
			}
			last = b
		}
		if !inRange(b.Offset) || all.Size+run.Size > MaxBytes {
			return Map{}, ErrTooLarge
		}
		all.include(&run, b.Offset)
		if run.Size > 0 {
			for _, island := range run.Islands {
				all.addIsland(b.Offset + run.TrueLowerBound + island)
			}
			parts = append(parts, run.Bytes.Shift(b.Offset))
			terms = appendTerm(terms, run.Signature, run.Size)
		}
	}
	all.Signature = sequence(terms)
	err := all.placeParts(parts, addresses)
	return all, err
}

// placeParts gives m the bytes of each part in turn. Any Islands that m has count from its address.
func (m *Map) placeParts(parts []ranks.Pattern, addresses bool) error {
	for i := 1; addresses && i < len(parts); i++ {
		lastStart, lastEnd := parts[i-1].Bounds()
		if start, end := parts[i].Bounds(); max(start-lastEnd, lastStart-end) >= islandGap {
			m.addIsland(lastStart)
			m.addIsland(start)
		}
	}
	err := m.place(ranks.JoinPatterns(parts...))
	for i := range m.Islands {
		m.Islands[i] -= m.TrueLowerBound
	}
	return err
}

// Kinds of memory lie pages apart, and each island costs a question to the GPU's driver.
const islandGap, mostIslands = 4 << 10, 64

func (m *Map) addIsland(offset int) {
	if n := len(m.Islands); n == 0 || n < mostIslands && m.Islands[n-1] != offset {
		m.Islands = append(m.Islands, offset)
	}
}

// include widens m for a part at an offset.
func (m *Map) include(part *Map, offset int) {
	if !part.bounded {
		return
	}
	lower, upper := offset+part.LowerBound, offset+part.UpperBound()
	if m.bounded {
		lower, upper = min(lower, m.LowerBound), max(upper, m.UpperBound())
	}
	m.LowerBound, m.Extent, m.bounded = lower, upper-lower, true
	m.Size += part.Size
	m.alignment = max(m.alignment, part.alignment)
}

// Struct returns the Map of blocks, padded at its end as in C unless markers set the bounds.
func Struct(blocks []Block) (Map, error) {
	all, err := join(len(blocks), true, func(i int) Block { return blocks[i] })
	if err != nil {
		return Map{}, err
	}
	if over := all.Extent % max(all.alignment, 1); over > 0 {
		all.Extent += all.alignment - over
	}
	lower, upper := all.LowerBound, all.UpperBound()
	var hasLower, hasUpper bool
	for _, b := range blocks {
		switch {
		case b.Length == 0:
		case b.Of == LowerMarker && (!hasLower || b.Offset < lower):
			lower, hasLower = b.Offset, true
		case b.Of == UpperMarker && (!hasUpper || b.Offset > upper):
			upper, hasUpper = b.Offset, true
		}
	}
	if hasLower || hasUpper {
		return all.Resized(lower, upper-lower)
	}
	return all, nil
}

// Pair returns the Map of a C struct of a value and an index. Unlike that of a Struct,
// its Signature has a name.
func Pair(name uint32, value, index *Map) Map {
	offset := (value.Size + index.alignment - 1) / index.alignment * index.alignment
	pair, _ := Struct([]Block{{value, 1, 0}, {index, 1, offset}}) // it is a few bytes
	pair.Signature = sequence([]term{{value.Signature, value.Size}, {index.Signature, index.Size}})
	pair.Signature.Name = name
	return pair
}
