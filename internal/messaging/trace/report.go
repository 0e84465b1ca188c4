package trace

import (
	"cmp"
	"slices"
	"time"
)

const (
	// refillTime is how long a rank takes to earn Limits.Events again.
	refillTime = 20 * time.Second
	// maxOpen is how many of the calls under way a report tells of.
	maxOpen = 256
)

// report returns what has happened since the last, whose memory it reuses. offset
// is that of the last Receipt. The calls that the goroutine leaving has under way, if
// that is not 0, end now.
func (r *Recorder) report(offset int64, leaving uintptr) Report {
	r.lock.Lock()
	now := read()
	scale := scale{r.reading, now}
	r.reading = now
	report := Report{Until: now.nanos, Marks: r.marks, Dropped: r.dropped, Totals: make(map[int32]Total)}
	events := r.events
	r.events, r.spareEvents, r.marks, r.dropped = r.spareEvents[:0], events, nil, 0
	for _, s := range r.sites.all {
		if total := s.takeTotal(scale); total != (Total{}) {
			report.Totals[s.id] = total
		}
	}
	for _, s := range r.sites.all[r.sitesSent:] {
		report.Sites = append(report.Sites, s.Site)
	}
	r.sitesSent = len(r.sites.all)
	report.Open = r.open(scale)
	r.replenish(scale, offset)
	r.lock.Unlock()

	for i := range events {
		e := &events[i]
		if e.Start < 0 {
			e.Start = -e.Start
		} else {
			e.Start = scale.nanos(e.Start)
		}
		e.End = max(e.Start, scale.nanos(e.End))
	}
	r.packed = Pack(r.packed, append(events, report.endCallsOf(leaving)...))
	report.Events = r.packed
	slices.SortFunc(report.Open, func(a, b Event) int { return cmp.Compare(a.Start, b.Start) })
	report.Open = report.Open[:min(len(report.Open), maxOpen)]
	return report
}

func (s *site) takeTotal(scale scale) Total {
	total := s.total
	total.Time = scale.duration(total.Time)
	for _, call := range s.long {
		total.Time += max(scale.nanos(call[1])-call[0], 0)
	}
	s.total, s.long = Total{}, s.long[:0]
	return total
}

// open returns all that is under way, and fixes when each began.
func (r *Recorder) open(scale scale) (open []Event) {
	add := func(c *Call) {
		if c.startNanos == 0 {
			c.startNanos = scale.nanos(c.start)
		}
		e := c.event()
		e.Start, e.End = c.startNanos, max(c.startNanos, scale.to.nanos)
		e.Counted = c.counted
		open = append(open, e)
	}
	for _, c := range r.calls {
		for ; c != nil; c = c.next {
			if c.scope != nil { // else it is an Attribution
				add(c)
			}
		}
	}
	for _, c := range r.loose {
		add(c)
	}
	return open
}

// replenish earns credit for the time that has passed, and sets the ticks by the
// collector's clock.
func (r *Recorder) replenish(scale scale, offset int64) {
	passed := scale.to.nanos - scale.from.nanos
	earned := int64(r.limits.Events) * min(passed, int64(refillTime)) / int64(refillTime)
	r.credit = min(r.credit+int(earned)+1, r.limits.Events)
	tick := int64(r.limits.Tick)
	if rate := scale.rate(); rate > 0 {
		since := ((scale.to.nanos+offset)%tick + tick) % tick
		r.ticks = ticks{last: scale.to.cycles - int64(float64(since)/rate), period: max(int64(float64(tick)/rate), 1)}
	}
}

// endCallsOf is for the Close that ends the trace, and so cannot end before it.
func (report *Report) endCallsOf(goroutine uintptr) (ended []Event) {
	report.Open = slices.DeleteFunc(report.Open, func(e Event) bool {
		if e.Goroutine != uint64(goroutine) || e.Role == Background {
			return false
		}
		ended = append(ended, e)
		if !e.Nested {
			total := report.Totals[e.Site]
			total.Add(e.Total())
			report.Totals[e.Site] = total
		}
		return true
	})
	return ended
}
