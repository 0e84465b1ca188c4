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
	all, err := join(len(offsets), unit == 1, func(i int) Block {
		return Block{m, lengths[min(i, len(lengths)-1)], Times(offsets[i], unit)}
	})
	all.Signature = m.Signature // even if it is empty
	return all, err
}

// join returns the Map of n blocks, with no padding. Their offsets may be addresses.
func join(n int, addresses bool, block func(i int) Block) (Map, error) {
	var all, run Map
	var last Block
	var terms []term
	var end int // of the last part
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
			start := b.Offset + run.TrueLowerBound
			if addresses && len(parts) > 0 && max(start-end, end-run.TrueExtent-start) >= islandGap {
				if len(all.Islands) == 0 {
					first, _ := parts[0].Bounds()
					all.addIsland(first)
				}
				all.addIsland(start)
			}
			for _, island := range run.Islands {
				all.addIsland(start + island)
			}
			end = start + run.TrueExtent
			parts = append(parts, run.Bytes.Shift(b.Offset))
			terms = appendTerm(terms, run.Signature, run.Size)
		}
	}
	all.Signature = sequence(terms)
	err := all.place(ranks.JoinPatterns(parts...))
	for i := range all.Islands {
		all.Islands[i] -= all.TrueLowerBound
	}
	return all, err
}

// Kinds of memory lie pages apart, and each island costs a question to the GPU's driver.
const islandGap, mostIslands = 4 << 10, 64

func (m *Map) addIsland(offset int) {
	if len(m.Islands) < mostIslands {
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
