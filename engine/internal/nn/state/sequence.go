package state

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
)

// A Sequence is the state of one text.
type Sequence struct {
	pool    *Pool
	units   [Kinds][]*unit // nil before the window
	buffers [Kinds][]backend.Buffer
	dropped int // pages of the window

	// The recurrent state holds the tokens before committed, and its log the rest.
	committed int
	// The last Prepare began at start, and found so many committed.
	start, committedAtStart int
	gap                     int // if not 0, where tokens were skipped
}

// NewSequence returns the state of an empty text.
func (p *Pool) NewSequence() *Sequence { return &Sequence{pool: p} }

// Earliest returns the first position from which the sequence can be continued or forked.
func (s *Sequence) Earliest() int {
	earliest := s.committed
	if s.dropped > 0 {
		earliest = max(earliest, s.dropped*backend.PageTokens+s.pool.layout.Window-1)
	}
	return earliest
}

// Fork returns a sequence that starts with the first n positions of s.
func (s *Sequence) Fork(n int) *Sequence {
	fork := &Sequence{pool: s.pool, dropped: s.dropped, committed: s.committed}
	for kind, count := range s.unitsFor(n) {
		fork.units[kind], fork.buffers[kind] = slices.Clone(s.units[kind][:count]), slices.Clone(s.buffers[kind][:count])
		for _, u := range fork.units[kind] {
			if u != nil {
				u.users++
			}
		}
	}
	return fork
}

// unitsFor returns the length of each kind's list for so many positions.
func (s *Sequence) unitsFor(positions int) Amount {
	pages := backend.Pages(positions)
	return s.pool.layout.only(Amount{Full: pages, Window: pages, Recurrent: min(1, positions)})
}

// Need bounds by how much the pool's Used will rise while the sequence gets n
// tokens from a position on, in any number of steps.
func (s *Sequence) Need(position, n int) Amount {
	l, end := s.pool.layout, backend.Pages(position+n)
	page, behind := position/backend.PageTokens, max(s.dropped, l.firstSeen(position-backend.MaxRewind))
	need := l.only(Amount{Full: end - page, Window: min(end-behind, l.mostWindowPages()), Recurrent: 1})
	for kind, from := range l.only(Amount{Full: page, Window: s.dropped}) {
		for _, u := range s.units[kind][from:] {
			if u.users == 1 {
				need[kind]--
			}
		}
	}
	return need
}

// Prepare forgets everything from position on, which must not be before Earliest,
// and makes room for n tokens there. Afterwards the sequence can go back to firm,
// or by [backend.MaxRewind] tokens if that is less.
func (s *Sequence) Prepare(position, n, firm int) error {
	l, end := s.pool.layout, position+n
	firm = min(max(firm, end-backend.MaxRewind), end)
	s.start, s.committedAtStart = position, s.committed
	if position <= s.gap {
		s.gap = 0
	}
	if l.Has[Recurrent] {
		s.committed = max(s.committed, firm)
	}
	for l.Has[Window] && s.dropped < l.firstSeen(min(position, firm)) {
		s.pool.drop(Window, s.units[Window][s.dropped])
		s.units[Window][s.dropped], s.buffers[Window][s.dropped] = nil, backend.Buffer{}
		s.dropped++
	}
	// All that is given up goes first, so that no rank holds more than Need says.
	s.truncate(s.unitsFor(position))
	for kind, count := range s.unitsFor(end) {
		written := position / backend.PageTokens
		if Kind(kind) == Recurrent {
			written = 0
		}
		for i := written; i < count; i++ {
			if err := s.own(Kind(kind), i); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Sequence) truncate(counts Amount) {
	for kind, count := range counts {
		for _, u := range s.units[kind][count:] {
			s.pool.drop(Kind(kind), u)
		}
		s.units[kind], s.buffers[kind] = s.units[kind][:count], s.buffers[kind][:count]
	}
}

// own makes unit i, which may be the next, one that no other sequence has.
func (s *Sequence) own(kind Kind, i int) error {
	var shared *unit
	if i < len(s.units[kind]) {
		shared = s.units[kind][i]
		if shared.users == 1 {
			return nil
		}
	}
	u, err := s.pool.take(kind, shared)
	if err != nil {
		return err
	}
	s.pool.drop(kind, shared)
	if shared == nil {
		s.units[kind], s.buffers[kind] = append(s.units[kind], nil), append(s.buffers[kind], backend.Buffer{})
	}
	s.units[kind][i], s.buffers[kind][i] = u, u.Buffer
	return nil
}

// Free gives the sequence's units back to the pool.
func (s *Sequence) Free() { s.truncate(Amount{}) }

// Pages returns those of a kind, from position 0.
func (s *Sequence) Pages(kind Kind) []backend.Buffer { return s.buffers[kind] }

// DeltaSpan describes n of the prepared tokens, once those before them are done.
func (s *Sequence) DeltaSpan(position, n int) backend.DeltaSpan {
	committedBy := func(end int) int { return max(s.committedAtStart, min(s.committed, end)) }
	before := s.committedAtStart
	if position > s.start {
		before = committedBy(position)
	}
	return backend.DeltaSpan{State: s.buffers[Recurrent][0], Position: position, Logged: position - before, Commit: committedBy(position+n) - before}
}
