package timeline

import (
	"cmp"
	"slices"

	"github.com/goclust/goclust/internal/messaging/trace"
)

// picture is the state as it is written out.
type picture struct {
	*state
	final      bool
	lives      []*life // by rank, and then in order
	start, end int64   // on the collector's clock
	causal     bool    // no effect shows before its cause
}

// life is a process in a picture.
type life struct {
	*process
	corrected *corrected
	events    []event
}

// event has its start and end in nanoseconds from the start of the picture.
type event struct {
	*trace.Event
	start, end int64
	unfinished bool
}

func (l *life) moment(t int64) moment { return moment{l.corrected, t - l.Clock.Shift} }

func (s *state) picture(final bool) *picture {
	pic := &picture{state: s, final: final, causal: true}
	clocks := make(map[*clock]*corrected)
	for _, p := range s.processes {
		if p.until == 0 {
			continue
		}
		if clocks[p.clock] == nil {
			clocks[p.clock] = &corrected{clock: p.clock}
		}
		pic.lives = append(pic.lives, newLife(p, clocks[p.clock]))
	}
	slices.SortStableFunc(pic.lives, func(a, b *life) int { return cmp.Compare(a.Rank, b.Rank) })
	if len(clocks) > 1 {
		pic.causal = enforce(ordersOf(pic.lives))
	}
	for i, l := range pic.lives {
		from, until := l.moment(l.from).common(), l.moment(l.until).common()
		if i == 0 {
			pic.start, pic.end = from, until
		}
		pic.start, pic.end = min(pic.start, from), max(pic.end, until)
	}
	for _, l := range pic.lives {
		for i := range l.events {
			e := &l.events[i]
			e.start = pic.time(l, e.Start)
			e.end = max(pic.time(l, e.End), e.start)
		}
		slices.SortStableFunc(l.events, func(a, b event) int {
			if a.start != b.start {
				return cmp.Compare(a.start, b.start)
			}
			return cmp.Compare(b.end, a.end)
		})
	}
	return pic
}

// time returns the nanoseconds from the start of the picture to a time of l's.
func (pic *picture) time(l *life, t int64) int64 { return max(l.moment(t).common()-pic.start, 0) }

func newLife(p *process, clock *corrected) *life {
	l := &life{process: p, corrected: clock, events: make([]event, 0, p.kept.len()+len(p.open))}
	k := &p.kept
	for _, events := range [][]trace.Event{k.first, k.longest, k.last[k.oldest:], k.last[:k.oldest]} {
		for i := range events {
			l.events = append(l.events, event{Event: &events[i]})
		}
	}
	for i := range p.open {
		l.events = append(l.events, event{Event: &p.open[i], unfinished: true})
	}
	return l
}
