// Package layout says which bytes of a buffer a view has chosen, and in what
// order. Those bytes, one after another, are its packed bytes, which is how they
// travel. All is counted in bytes, so a range may begin or end inside an element.
package layout

import (
	"iter"
	"sort"
)

// MaxSize is more bytes than any memory holds. A few such lengths add up without overflow.
const MaxSize = 1 << 60

type kind uint8

// The numbers are part of the encoding.
const (
	repeated kind = iota + 1 // one unit, at even steps
	listed                   // runs, each at an offset of its own
	nested                   // a choice among the packed bytes of another Layout
	joined                   // units, each at an offset of its own
)

// Layout is an arrangement of bytes that is not one run. It never changes, and is
// safe for concurrent use.
type Layout struct {
	kind   kind
	size   int // of the packed bytes
	extent int
	runs   int // at most
	depth  int // of the Layouts within it

	// unitSize is the packed bytes of a repeated unit, or of each listed run if
	// those are all alike.
	unitSize int

	count, stride int
	first         int     // the first unit's offset, which is 0 unless the stride is negative
	unit          *Layout // nil for a run

	offsets []int
	ends    []int // in the packed bytes; nil if the runs are alike
	units   []*Layout

	outer Selection
	inner *Layout

	known overlaps
}

// Selection is some bytes of a buffer. They lie from Start up to End, and are all
// of those if Layout is nil. A Layout counts its offsets from Start.
type Selection struct {
	Start, End int
	Layout     *Layout
}

// Size returns the number of chosen bytes.
func (s Selection) Size() int {
	if s.Layout != nil {
		return s.Layout.size
	}
	return s.End - s.Start
}

// Shifted returns s so many bytes on, or back.
func (s Selection) Shifted(by int) Selection { return Selection{s.Start + by, s.End + by, s.Layout} }

// inRange reports whether s lies where lengths can be added to it without overflow.
func (s Selection) inRange() bool {
	return -MaxSize <= s.Start && s.Start <= s.End && s.End <= MaxSize && s.End-s.Start <= MaxSize
}

// Size returns the number of packed bytes.
func (l *Layout) Size() int { return l.size }

// SizeIn is Size for a Layout of memory, or all of that if l is nil.
func (l *Layout) SizeIn(memory []byte) int {
	if l == nil {
		return len(memory)
	}
	return l.size
}

// Extent returns the bytes of memory that l needs, with its gaps.
func (l *Layout) Extent() int { return l.extent }

// Rows is Count runs of Length bytes, the first at Offset and each Stride after the last.
// That may be negative.
type Rows struct{ Offset, Length, Count, Stride int }

// Rows yields, in order, where the n packed bytes from at lie.
func (l *Layout) Rows(at, n int) iter.Seq[Rows] {
	return func(yield func(Rows) bool) {
		l.checkRange(at, n)
		l.walk(0, at, n, yield)
	}
}

// Runs is Rows, with the offset and length of one run at a time.
func (l *Layout) Runs(at, n int) iter.Seq2[int, int] {
	return func(yield func(offset, length int) bool) {
		l.checkRange(at, n)
		l.walk(0, at, n, func(r Rows) bool {
			for i := range r.Count {
				if !yield(r.Offset+i*r.Stride, r.Length) {
					return false
				}
			}
			return true
		})
	}
}

func (l *Layout) checkRange(at, n int) {
	if at < 0 || n < 0 || n > l.size-at {
		panic("layout: a range lies outside the packed bytes")
	}
}

// walk is Rows for a Layout that begins at base, and may be nil. It reports false
// once yield has.
func (l *Layout) walk(base, at, n int, yield func(Rows) bool) bool {
	switch {
	case n == 0:
		return true
	case l == nil:
		return yield(Rows{Offset: base + at, Length: n, Count: 1})
	case l.kind == nested:
		return l.outer.Layout.walk(l.outer.Start, at, n, func(r Rows) bool {
			for i := range r.Count {
				if !l.inner.walk(base, r.Offset+i*r.Stride, r.Length, yield) {
					return false
				}
			}
			return true
		})
	}
	for i, into := l.seek(at); n > 0; into = 0 {
		offset, length := l.part(i)
		if l.kind == repeated && l.unit == nil && into == 0 && n >= length {
			count := n / length
			if !yield(Rows{base + offset, length, count, l.stride}) {
				return false
			}
			i, n = i+count, n-count*length
			continue
		}
		length = min(length-into, n)
		if !l.unitOf(i).walk(base+offset, into, length, yield) {
			return false
		}
		i, n = i+1, n-length
	}
	return true
}

// seek returns the unit or listed run that holds a packed byte, and how far into it that is.
func (l *Layout) seek(at int) (i, into int) {
	switch {
	case at == 0:
		return 0, 0
	case l.ends == nil:
		return at / l.unitSize, at % l.unitSize
	}
	if i = sort.SearchInts(l.ends, at+1); i > 0 {
		at -= l.ends[i-1]
	}
	return i, at
}

// unitOf returns how part i is arranged.
func (l *Layout) unitOf(i int) *Layout {
	if l.units != nil {
		return l.units[i]
	}
	return l.unit
}

// part returns the offset and the packed size of a unit or listed run.
func (l *Layout) part(i int) (offset, size int) {
	switch {
	case l.kind == repeated:
		return l.first + i*l.stride, l.unitSize
	case l.ends == nil:
		return l.offsets[i], l.unitSize
	case i == 0:
		return l.offsets[0], l.ends[0]
	}
	return l.offsets[i], l.ends[i] - l.ends[i-1]
}
