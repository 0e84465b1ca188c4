package layout

import "slices"

// A Joiner puts Selections of one buffer after each other.
type Joiner struct {
	parts   []Selection
	pending list // the runs since the last part
	err     error
}

const (
	// fewRuns are quicker to copy from a list than by a Layout of their own.
	fewRuns = 4

	// deepJoin keeps a chain of joins far from maxDepth.
	deepJoin = 32
)

// Grow makes room for n more runs.
func (j *Joiner) Grow(n int) { j.pending.runs = slices.Grow(j.pending.runs, n) }

// Add appends s.
func (j *Joiner) Add(s Selection) {
	switch l := s.Layout; {
	case s.Size() == 0:
	case !s.inRange():
		j.err = errTooLong
	case l == nil:
		j.pending.add(s.Start, s.Size())
	case l.runs <= fewRuns:
		for offset, length := range l.Runs(0, l.size) {
			j.pending.add(s.Start+offset, length)
		}
	case l.kind == joined && l.depth >= deepJoin:
		for i := range l.units {
			j.Add(l.selected(i).Shifted(s.Start))
		}
	default:
		j.flush()
		j.parts = append(j.parts, s)
	}
}

func (j *Joiner) flush() {
	if s, err := j.pending.selection(); err != nil {
		j.err = err
	} else if s.Size() > 0 {
		j.parts = append(j.parts, s)
	}
	j.pending = list{runs: j.pending.runs[:0]}
}

// Selection returns all that was added.
func (j *Joiner) Selection() (Selection, error) {
	if j.err == nil && len(j.parts) == 0 {
		return j.pending.selection()
	}
	j.flush()
	if j.err != nil {
		return Selection{}, j.err
	}
	if len(j.parts) == 1 {
		return j.parts[0], nil
	}
	stride := j.parts[1].Start - j.parts[0].Start
	for i, part := range j.parts[1:] {
		if part != j.parts[i].Shifted(stride) {
			return join(j.parts)
		}
	}
	return Repeat(j.parts[0], len(j.parts), stride)
}

// join takes two parts or more, none of them empty.
func join(parts []Selection) (Selection, error) {
	n := len(parts)
	l := &Layout{kind: joined, offsets: make([]int, n), ends: make([]int, n), units: make([]*Layout, n)}
	all := Selection{parts[0].Start, parts[0].End, l}
	for _, part := range parts {
		all.Start, all.End = min(all.Start, part.Start), max(all.End, part.End)
	}
	for i, part := range parts {
		l.size += part.Size()
		if l.size > MaxSize || !all.inRange() {
			return Selection{}, errTooLong
		}
		l.offsets[i], l.ends[i], l.units[i] = part.Start-all.Start, l.size, part.Layout
		l.runs, l.depth = l.runs+part.Layout.mostRuns(), max(l.depth, part.Layout.levels())
	}
	l.extent = all.End - all.Start
	return all, nil
}

// selected returns where part i of l lies.
func (l *Layout) selected(i int) Selection {
	offset, length := l.part(i)
	unit := l.unitOf(i)
	if unit != nil {
		length = unit.extent
	}
	return Selection{offset, offset + length, unit}
}
