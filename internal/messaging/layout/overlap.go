package layout

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
)

// Regular shapes are told apart by arithmetic. Other questions take a sort of all
// the runs, so their answers are kept.

// overlaps is what has been worked out about a Layout.
type overlaps struct {
	once    sync.Once
	repeats bool

	id    atomic.Uint64 // see Layout.identity
	mu    sync.Mutex
	apart []placed // those that it was last found not to meet
}

// placed is a Selection beside a Layout. It does not keep the Selection's own alive.
type placed struct {
	start, end int
	id         uint64
}

const keptApart = 32

var lastID atomic.Uint64

// identity is 0 for nil, and otherwise no other Layout's.
func (l *Layout) identity() uint64 {
	if l == nil {
		return 0
	}
	if l.known.id.Load() == 0 {
		l.known.id.CompareAndSwap(0, lastID.Add(1))
	}
	return l.known.id.Load()
}

// Repeats reports whether l, which may be nil, chooses any byte twice.
func (l *Layout) Repeats() bool {
	if l == nil {
		return false
	}
	l.known.once.Do(func() { l.known.repeats = l.findRepeat() })
	return l.known.repeats
}

func (l *Layout) findRepeat() bool {
	switch {
	case l.size > l.extent:
		return true
	case l.kind == repeated && l.stride >= l.extent-(l.count-1)*l.stride: // the units follow each other
		return l.unit.Repeats()
	case l.kind == repeated && l.unit == nil:
		return true
	case l.kind == nested && l.outer.Layout.Repeats():
		return true
	case l.kind == nested && !l.inner.Repeats():
		return false
	}
	runs := Selection{0, l.extent, l}.sortedRuns()
	for i, r := range runs[1:] {
		if r.offset < runs[i].end() {
			return true
		}
	}
	return false
}

func (s Selection) sortedRuns() []run {
	if s.Layout == nil {
		return []run{{s.Start, s.Size()}}
	}
	var runs []run
	for r := range s.Layout.Rows(0, s.Size()) {
		if r.Stride <= r.Length { // however many they are, they cover one range
			r.Length += (r.Count - 1) * r.Stride
			if r.Count > 1 {
				runs = append(runs, run{s.Start + r.Offset, 1}) // which still counts as a repeat
			}
			r.Count = 1
		}
		for i := range r.Count {
			runs = append(runs, run{s.Start + r.Offset + i*r.Stride, r.Length})
		}
	}
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(a.offset, b.offset) })
	return runs
}

// Meet reports whether two Selections of one buffer have a byte in common.
func Meet(a, b Selection) bool {
	if max(a.Start, b.Start) >= min(a.End, b.End) {
		return false
	}
	if a.Layout == nil {
		a, b = b, a
	}
	if a.Layout == nil {
		return true
	}
	a, b = a.shifted(-a.Start), b.shifted(-a.Start)
	if interleave(a, b) {
		return false
	}
	known, other := &a.Layout.known, placed{b.Start, b.End, b.Layout.identity()}
	known.mu.Lock()
	defer known.mu.Unlock()
	if slices.Contains(known.apart, other) {
		return false
	}
	if runsMeet(a.sortedRuns(), b.sortedRuns()) {
		return true
	}
	known.apart = append(known.apart[max(len(known.apart)+1-keptApart, 0):], other)
	return false
}

// interleave reports whether, at the stride of one of their axes, a and b keep to
// different parts of each step. Patches of one array that do not meet are like that.
func interleave(a, b Selection) bool {
	for _, l := range [...]*Layout{a.Layout, b.Layout} {
		for ; l != nil && l.kind == repeated && l.stride > 0; l = l.unit {
			gap := ((b.Start-a.Start)%l.stride + l.stride) % l.stride
			if a.width(l.stride) <= gap && gap+b.width(l.stride) <= l.stride {
				return true
			}
		}
	}
	return false
}

// width returns how far s reaches from its start, if whole periods are not counted.
func (s Selection) width(period int) int {
	width := s.End - s.Start
	for l := s.Layout; l != nil && l.kind == repeated; l = l.unit {
		if l.stride%period == 0 {
			width -= (l.count - 1) * l.stride
		}
	}
	return width
}

func runsMeet(a, b []run) bool {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].end() <= b[0].offset:
			a = a[1:]
		case b[0].end() <= a[0].offset:
			b = b[1:]
		default:
			return true
		}
	}
	return false
}
