package timeline

import (
	"slices"
	"time"

	"github.com/goclust/goclust/internal/messaging/stall"
	"github.com/goclust/goclust/internal/messaging/trace"
)

// state is all that is known of a job. It does no I/O.
type state struct {
	own       *clock
	processes []*process // in the order in which they came
	admitted  int        // so far
	forgotten int        // those of them whose events are gone
	totals    map[trace.Site]*siteTotal
	rankTime  int64 // for which processes have been traced, summed
	dropped   int64
	waits     waits
	changed   bool
}

// siteTotal is a Site's Total over all ranks.
type siteTotal struct {
	trace.Site
	trace.Total
}

// process is one life of a rank.
type process struct {
	trace.Hello
	limits trace.Limits
	clock  *clock
	synced bool

	sites  []*siteTotal
	kept   kept
	open   []trace.Event
	marks  []trace.Mark
	from   int64 // the start of its first event
	until  int64 // of its last report
	inside int64 // the time of its calls

	parted bool // its stream has ended
	whole  bool // with its last report

	delays []delay              // its recent waits, by their ends
	caused map[*siteTotal]int64 // how long others have waited for it, by where
}

func (p *process) name() string { return stall.Name(p.Rank, p.Host) }

// common returns a time of p's on the collector's clock.
func (p *process) common(t int64) int64 { return p.clock.common(t - p.Clock.Shift) }

func newState(own trace.Clock) *state {
	return &state{
		own:    &clock{machine: own.Machine, exact: true, knots: []knot{{offset: own.Shift}}},
		totals: make(map[trace.Site]*siteTotal),
		waits:  newWaits(),
	}
}

func (s *state) admit(hello trace.Hello) *process {
	p := &process{Hello: hello, limits: trace.LimitsFor(hello.Size), caused: make(map[*siteTotal]int64)}
	p.clock, p.kept.room = s.clockOf(hello.Clock.Machine), p.limits.Events
	s.processes = append(s.processes, p)
	s.admitted++
	s.waits.admit(p)
	s.forgetOld(hello.Size)
	return p
}

func (s *state) clockOf(machine string) *clock {
	if machine == "" {
		return new(clock)
	}
	if machine == s.own.machine {
		return s.own
	}
	for _, p := range s.processes {
		if p.clock.machine == machine {
			return p.clock
		}
	}
	return &clock{machine: machine}
}

// spareProcesses is how many that have ended are remembered, beyond a whole job of them.
const spareProcesses = 256

// forgetOld bounds the memory of a job whose ranks come and go.
func (s *state) forgetOld(size int) {
	for len(s.processes) > 2*size+spareProcesses || s.events() > trace.JobEvents*3/2 {
		i := slices.IndexFunc(s.processes, func(p *process) bool { return p.parted })
		if i < 0 {
			return
		}
		s.dropped += int64(s.processes[i].kept.len())
		s.waits.forget(s.processes[i])
		s.processes = slices.Delete(s.processes, i, i+1)
		s.forgotten++
	}
}

func (s *state) events() (n int) {
	for _, p := range s.processes {
		n += p.kept.len()
	}
	return n
}

// maxSites bounds the names of spans, which each new rank may add to.
const maxSites = 1 << 14

func (s *state) totalOf(site trace.Site) *siteTotal {
	if site.Span && len(s.totals) >= maxSites && s.totals[site] == nil {
		site.Name = trace.OtherNames
	}
	if s.totals[site] == nil {
		s.totals[site] = &siteTotal{Site: site}
	}
	return s.totals[site]
}

// maxMarks is how many of a rank's latest are kept.
const maxMarks = 64

// take adds a report, unless no rank would have sent it.
func (s *state) take(p *process, r *trace.Report) bool {
	if !isSound(r, len(p.sites)+len(r.Sites)) {
		return false
	}
	p.synchronize(r.Echo)
	if r.Until == 0 {
		return true
	}
	for _, site := range r.Sites {
		p.sites = append(p.sites, s.totalOf(site))
	}
	for id, total := range r.Totals {
		p.count(id, total)
	}
	if p.until == 0 {
		p.from = r.Until
		r.Events.Each(func(e *trace.Event) bool {
			p.from = min(p.from, e.Start)
			return true
		})
		p.until = p.from
	}
	s.rankTime += r.Until - p.until
	s.changed = s.changed || len(r.Totals)+len(r.Events)+len(r.Marks) > 0 || len(r.Open) != len(p.open)
	p.until, p.open, p.whole = r.Until, r.Open, r.Last
	p.marks = append(p.marks, r.Marks...)
	p.marks = p.marks[max(len(p.marks)-maxMarks, 0):]
	s.dropped += r.Dropped
	for i := range r.Open {
		s.waits.note(p, &r.Open[i], false)
	}
	return r.Events.Each(func(e *trace.Event) bool {
		if !isSoundEvent(e, len(p.sites)) {
			return false
		}
		s.dropped += p.kept.add(e)
		s.waits.note(p, e, true)
		return true
	})
}

// isSound checks all but the packed events.
func isSound(r *trace.Report, sites int) bool {
	for site := range r.Totals {
		if site < 0 || int(site) >= sites {
			return false
		}
	}
	return !slices.ContainsFunc(r.Open, func(e trace.Event) bool { return !isSoundEvent(&e, sites) })
}

func isSoundEvent(e *trace.Event, sites int) bool {
	for _, key := range e.Args.Keys {
		if key < 0 || int(key) > sites {
			return false
		}
	}
	return e.Site >= 0 && int(e.Site) < sites && e.Start <= e.End && e.Role <= trace.Named
}

func (p *process) count(site int32, total trace.Total) {
	p.sites[site].Add(total)
	if !p.sites[site].Span {
		p.inside += total.Time
	}
}

func (p *process) synchronize(x trace.Exchange) {
	if x.Returned == 0 {
		return
	}
	x.Sent -= p.Clock.Shift
	x.Returned -= p.Clock.Shift
	k := knotOf(x)
	// Virtual machines that were restored from one snapshot pass for one machine.
	if !p.synced && p.clock.contradicts(k) {
		p.clock = new(clock)
	}
	p.synced = true
	p.clock.add(k)
}

// part counts the calls that p never finished, as far as it told of them.
func (s *state) part(p *process) {
	if p.parted {
		return
	}
	p.parted, s.changed = true, true
	for _, e := range p.open {
		if !e.Nested {
			p.count(e.Site, e.Total())
		}
	}
}

const (
	// settleTime is how long after a call the other ends of its messages may still go on.
	settleTime = int64(500 * time.Millisecond)
	// maxLag is how long a silent rank holds up the working out of waits.
	maxLag = int64(3 * time.Second)
)

// settle works out the waits of which all ranks have told.
func (s *state) settle(now int64) {
	horizon := now
	for _, p := range s.processes {
		if !p.parted && p.until != 0 {
			horizon = min(horizon, max(p.common(p.until), now-maxLag-int64(p.limits.Period)))
		}
	}
	s.waits.settle(horizon-settleTime, s.processes)
}

// finish gives up on the ranks that still report.
func (s *state) finish() {
	for _, p := range s.processes {
		s.part(p)
	}
	s.waits.settle(never, s.processes)
}
