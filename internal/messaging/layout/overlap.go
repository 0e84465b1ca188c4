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
	case l.kind == repeated && l.stepsClear():
		return l.innermost().unit.Repeats()
	case l.kind == repeated && l.unit == nil:
		return true
	case l.kind == listed && l.ascends():
		return false
	case l.kind == joined && (l.ascends() || l.partsClear(MaxSize) || l.partsClear(l.longestStride())):
		return slices.ContainsFunc(l.units, (*Layout).Repeats)
	case l.kind == nested && l.outer.Layout.Repeats():
		return true
	case l.kind == nested && !l.inner.Repeats():
		return false
	}
	return runsRepeat(Selection{0, l.extent, l}.sortedRuns())
}

// innermost returns the last of the repeated Layouts that lie directly within each other.
func (l *Layout) innermost() *Layout {
	for l.unit != nil && l.unit.kind == repeated {
		l = l.unit
	}
	return l
}

// stepsClear reports whether each step along an axis of l clears all that the shorter
// steps reach. The axes may come in any order, as in a transposed matrix.
func (l *Layout) stepsClear() bool {
	axes, reach := make([]axis, 0, usualAxes), l.extent
	for ; l != nil && l.kind == repeated; l = l.unit {
		axes = append(axes, axis{l.count, abs(l.stride)})
		reach -= (l.count - 1) * abs(l.stride)
	}
	slices.SortFunc(axes, func(a, b axis) int { return cmp.Compare(a.stride, b.stride) })
	for _, a := range axes {
		if a.stride < reach {
			return false
		}
		reach += (a.count - 1) * a.stride
	}
	return true
}

// ascends reports whether each listed run or joined unit lies after the last.
func (l *Layout) ascends() bool {
	end := 0
	for i := range l.offsets {
		part := l.selected(i)
		if part.Start < end {
			return false
		}
		end = part.End
	}
	return true
}

// longestStride returns that of a joined Layout's units, and at least 1.
func (l *Layout) longestStride() int {
	longest := 1
	for _, unit := range l.units {
		for ; unit != nil && unit.kind == repeated; unit = unit.unit {
			longest = max(longest, abs(unit.stride))
		}
	}
	return longest
}

// partsClear reports whether the joined units keep to different parts of each period,
// as the columns of a matrix do.
func (l *Layout) partsClear(period int) bool {
	parts := make([]run, len(l.units))
	for i := range parts {
		parts[i] = run{l.offsets[i] % period, l.selected(i).width(period)}
	}
	sortRuns(parts)
	return !runsRepeat(parts) && parts[len(parts)-1].end() <= parts[0].offset+period
}

func sortRuns(runs []run) {
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(a.offset, b.offset) })
}

func runsRepeat(sorted []run) bool {
	for i, r := range sorted[1:] {
		if r.offset < sorted[i].end() {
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
		if r.Stride < 0 {
			r.Offset, r.Stride = r.Offset+(r.Count-1)*r.Stride, -r.Stride
		}
		if r.Stride <= r.Length { // however many they are, they cover one range
			each := r.Length
			r.Length += (r.Count - 1) * r.Stride
			if r.Count > 1 && r.Stride < each {
				runs = append(runs, run{s.Start + r.Offset, 1}) // which still counts as a repeat
			}
			r.Count = 1
		}
		for i := range r.Count {
			runs = append(runs, run{s.Start + r.Offset + i*r.Stride, r.Length})
		}
	}
	sortRuns(runs)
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
	a, b = a.Shifted(-a.Start), b.Shifted(-a.Start)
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
			width -= (l.count - 1) * abs(l.stride)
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
