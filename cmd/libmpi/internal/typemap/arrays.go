package typemap

// Axis is the part that is chosen of one of an array's dimensions: blocks of Length
// elements, the first at Start and each Step after the last, as far as the array goes.
type Axis struct {
	Size                int // of the whole array
	Start, Length, Step int
}

// Range returns the Axis of a subarray.
func Range(size, start, length int) Axis { return Axis{size, start, length, max(size, 1)} }

// Dealt returns the Axis of one of some processes, which take blocks of length elements in turn.
func Dealt(size, length, process, processes int) Axis {
	return Axis{size, min(Times(process, length), size), length, max(Times(processes, length), 1)}
}

// Array returns the Map of part of an array of m, which has the bounds of the whole.
// The axis that varies fastest comes first.
func (m *Map) Array(axes []Axis) (Map, error) {
	part := *m
	for _, axis := range axes {
		chosen, err := part.along(axis)
		if err != nil {
			return Map{}, err
		}
		if part, err = chosen.Resized(0, Times(axis.Size, part.Extent)); err != nil {
			return Map{}, err
		}
	}
	return part, nil
}

func (m *Map) along(a Axis) (Map, error) {
	whole, rest := (a.Size-a.Start)/a.Step, (a.Size-a.Start)%a.Step
	if rest >= a.Length {
		whole, rest = whole+1, 0
	}
	blocks, err := m.Vector(whole, min(a.Length, a.Size), Times(a.Step, m.Extent))
	if err == nil && rest > 0 {
		parts := [...]Block{{&blocks, 1, 0}, {m, rest, Times(whole*a.Step, m.Extent)}}
		blocks, err = join(len(parts), false, func(i int) Block { return parts[i] })
	}
	if err == nil {
		err = blocks.shift(Times(a.Start, m.Extent))
	}
	return blocks, err
}
