package layout

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"
)

// Elements is an array of Count elements of Width bytes each. Its methods choose
// some of them, and count in elements.
type Elements struct{ Count, Width int }

func (e Elements) bytes(start, length int) Selection {
	return Selection{Start: start * e.Width, End: (start + length) * e.Width}
}

// Strided chooses count runs of length elements, the first at 0 and each stride after the last.
func (e Elements) Strided(count, length, stride int) (Selection, error) {
	if count < 0 || length < 0 || stride < 0 {
		return Selection{}, errors.New("the count, length and stride cannot be negative")
	}
	if count == 0 || length == 0 {
		return Selection{}, nil
	}
	reach, fits := product(count-1, stride)
	if !fits || length > MaxSize {
		return Selection{}, errTooLong
	}
	if reach+length > e.Count {
		return Selection{}, fmt.Errorf("the last run ends at element %d, but there are %d", reach+length, e.Count)
	}
	return Repeat(e.bytes(0, length), count, min(stride, e.Count)*e.Width)
}

// Indexed chooses the elements at indices, in that order.
func (e Elements) Indexed(indices []int) (Selection, error) {
	b := list{runs: make([]run, 0, len(indices))}
	for i, index := range indices {
		if index < 0 || index >= e.Count {
			return Selection{}, fmt.Errorf("indices[%d] is %d, but there are %d elements", i, index, e.Count)
		}
		b.add(index*e.Width, e.Width)
	}
	return b.selection()
}

// Blocks chooses lengths[i] elements from each offsets[i], in that order.
func (e Elements) Blocks(offsets, lengths []int) (Selection, error) {
	if len(offsets) != len(lengths) {
		return Selection{}, fmt.Errorf("there are %d offsets and %d lengths; give a length for each offset", len(offsets), len(lengths))
	}
	b := list{runs: make([]run, 0, len(offsets))}
	for i, offset := range offsets {
		if !within(offset, lengths[i], e.Count) {
			return Selection{}, fmt.Errorf("block %d has %d elements from %d, but there are %d", i, lengths[i], offset, e.Count)
		}
		b.add(offset*e.Width, lengths[i]*e.Width)
	}
	return b.selection()
}

func within(start, length, count int) bool {
	return start >= 0 && length >= 0 && start <= count && length <= count-start
}

// Pattern chooses the elements that p does, which counts in those and not in bytes.
func (e Elements) Pattern(p Selection) (Selection, error) {
	switch {
	case p.Size() == 0:
		return Selection{}, nil
	case p.Start < 0 || p.Start > p.End || p.End > e.Count:
		return Selection{}, fmt.Errorf("the pattern reaches from element %d up to %d, but there are %d", p.Start, p.End, e.Count)
	case e.Width == 1:
		return p, nil
	}
	if _, fits := product(p.Size(), e.Width); !fits {
		return Selection{}, errTooLong
	}
	return Selection{p.Start * e.Width, p.End * e.Width, p.Layout.scaled(e.Width, map[*Layout]*Layout{})}, nil
}

// scaled returns l with width bytes for each of its own. What l shares stays shared,
// through done. No pattern is nested.
func (l *Layout) scaled(width int, done map[*Layout]*Layout) *Layout {
	if l == nil || done[l] != nil {
		return done[l]
	}
	times := func(numbers []int) []int {
		numbers = slices.Clone(numbers)
		for i := range numbers {
			numbers[i] *= width
		}
		return numbers
	}
	wide := &Layout{
		kind: l.kind, size: l.size * width, extent: l.extent * width, runs: l.runs, depth: l.depth, unitSize: l.unitSize * width,
		count: l.count, stride: l.stride * width, first: l.first * width, unit: l.unit.scaled(width, done),
		offsets: times(l.offsets), ends: times(l.ends),
	}
	for _, unit := range l.units {
		wide.units = append(wide.units, unit.scaled(width, done))
	}
	done[l] = wide
	return wide
}

// Patch takes the elements as a row-major array of a shape, and chooses size[i] of
// them from start[i] along each axis.
func (e Elements) Patch(shape, start, size []int) (Selection, error) {
	if len(shape) == 0 || len(start) != len(shape) || len(size) != len(shape) {
		return Selection{}, fmt.Errorf("the shape has %d axes, the start %d and the size %d; give each the same number, from 1",
			len(shape), len(start), len(size))
	}
	count := 1
	for axis, length := range shape {
		if !within(start[axis], size[axis], length) {
			return Selection{}, fmt.Errorf("axis %d has %d elements from %d, but its length is %d", axis, size[axis], start[axis], length)
		}
		var fits bool
		if count, fits = product(count, length); !fits {
			return Selection{}, errTooLong
		}
	}
	if count != e.Count {
		return Selection{}, fmt.Errorf("the shape holds %d elements, but there are %d", count, e.Count)
	}
	if count == 0 {
		return Selection{}, nil
	}
	patch, stride := e.bytes(0, 1), e.Width
	for axis := len(shape) - 1; axis >= 0; axis-- {
		patch, _ = Repeat(patch.Shifted(start[axis]*stride), size[axis], stride) // it is no larger than the array
		stride *= shape[axis]
	}
	return patch, nil
}

// SelectionOf returns that of a ranks.Pattern, which begins with it.
func SelectionOf[P any](pattern P) Selection { return *(*Selection)(unsafe.Pointer(&pattern)) }
