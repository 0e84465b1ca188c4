package layout

import (
	"encoding/binary"
	"errors"
)

// An encoding is a kind and then varints. Changing it changes frame.Version.
//
//	run       0, length
//	repeated  1, count, stride, the unit
//	listed    2, runs, their one length or 0, and for each its distance from the last one's end and any length of its own
//	nested    3, the start of the outer, the outer, the inner
//	joined    4, units, and for each its offset, and the unit or else 5 if that is the last one again

const (
	plainRun kind = 0
	again    kind = 5
)

// maxDepth bounds the recursion of Decode. Each axis at least doubles a size.
const maxDepth = 256

var errEncoding = errors.New("a view's layout arrived damaged")

// Append appends the encoding of l to b.
func (l *Layout) Append(b []byte) []byte { return Selection{0, l.extent, l}.append(b) }

func appendNumbers(b []byte, k kind, numbers ...int) []byte {
	b = append(b, byte(k))
	for _, n := range numbers {
		b = binary.AppendVarint(b, int64(n))
	}
	return b
}

// append leaves out the Start.
func (s Selection) append(b []byte) []byte {
	l := s.Layout
	switch {
	case l == nil:
		return appendNumbers(b, plainRun, s.Size())
	case l.kind == repeated:
		return Selection{0, l.unitSize, l.unit}.append(appendNumbers(b, repeated, l.count, l.stride))
	case l.kind == nested:
		return l.inner.Append(l.outer.append(appendNumbers(b, nested, l.outer.Start)))
	case l.kind == joined:
		return l.appendJoined(b)
	}
	b = appendNumbers(b, listed, len(l.offsets), l.unitSize)
	end := 0
	for i := range l.offsets {
		offset, length := l.part(i)
		b = binary.AppendVarint(b, int64(offset-end))
		if l.ends != nil {
			b = binary.AppendVarint(b, int64(length))
		}
		end = offset + length
	}
	return b
}

func (l *Layout) appendJoined(b []byte) []byte {
	b = appendNumbers(b, joined, len(l.units))
	for i, unit := range l.units {
		offset, size := l.part(i)
		b = binary.AppendVarint(b, int64(offset))
		if i > 0 && unit != nil && unit == l.units[i-1] {
			b = append(b, byte(again))
		} else {
			b = Selection{0, size, unit}.append(b)
		}
	}
	return b
}

// Decode returns the Layout that all of b encodes. Whatever b holds, that stays
// within its Extent, which the caller must check against its memory.
func Decode(b []byte) (*Layout, error) {
	d := decoder{rest: b}
	s := d.selection(0)
	if d.failed || len(d.rest) > 0 || s.Layout == nil {
		return nil, errEncoding
	}
	return s.Layout, nil
}

type decoder struct {
	rest   []byte
	failed bool
}

// number returns one from least to MaxSize, or fails and returns least.
func (d *decoder) number(least int) int {
	n, width := binary.Varint(d.rest)
	if width <= 0 || n < int64(least) || n > MaxSize {
		d.failed = true
		return least
	}
	d.rest = d.rest[width:]
	return int(n)
}

// selection returns one that starts at 0 and is not empty, or fails.
func (d *decoder) selection(depth int) (s Selection) {
	if d.failed || len(d.rest) == 0 || depth > maxDepth {
		d.failed = true
		return s
	}
	k := kind(d.rest[0])
	d.rest = d.rest[1:]
	var err error
	switch k {
	case plainRun:
		s.End = d.number(1)
	case repeated:
		count, stride := d.number(2), d.number(-MaxSize)
		s, err = Repeat(d.selection(depth+1), count, stride)
		s = s.Shifted(-s.Start)
	case joined:
		s, err = d.join(depth)
	case listed:
		s, err = d.list()
	case nested:
		start := d.number(0)
		outer := d.selection(depth + 1).Shifted(start)
		if inner := d.selection(depth + 1); inner.Layout != nil && outer.End <= inner.Size() {
			s = Selection{0, inner.End, nest(outer, inner.Layout)}
		}
	}
	d.failed = d.failed || err != nil || s.Start != 0 || s.Size() == 0
	return s
}

func (d *decoder) join(depth int) (Selection, error) {
	var parts []Selection
	var unit Selection
	for range d.number(2) {
		offset := d.number(0)
		if len(d.rest) > 0 && kind(d.rest[0]) == again && unit.Layout != nil {
			d.rest = d.rest[1:]
		} else {
			unit = d.selection(depth + 1)
		}
		if d.failed {
			return Selection{}, errEncoding
		}
		parts = append(parts, unit.Shifted(offset))
	}
	return join(parts)
}

func (d *decoder) list() (Selection, error) {
	count, each := d.number(2), d.number(0)
	if count > len(d.rest) {
		return Selection{}, errEncoding
	}
	b, end := list{runs: make([]run, 0, count)}, 0
	for range count {
		offset, length := end+d.number(-end), each
		if each == 0 {
			length = d.number(1)
		}
		end = offset + length
		if d.failed || end > MaxSize {
			return Selection{}, errEncoding
		}
		b.add(offset, length)
	}
	return b.selection()
}
