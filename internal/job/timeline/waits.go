package timeline

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/goclust/goclust/internal/messaging/trace"
)

// waits finds which ranks the others waited for. A call waits for a rank until that
// one begins the matching call. For as long as that rank was itself waiting for a third,
// the third is to blame.
//
// It counts the ticks that pass during a wait. Ranks report the calls that are under way
// at a tick and the first on each channel after it, so the count is the same whether or
// not they drop the others.
type waits struct {
	ranks   map[member]*process
	entries map[side][]entry    // recent ones, by seq
	members map[channel][]int32 // the ranks that have entries for a group's collectives
	pending []pendingCall
}

type member struct {
	job  uint64
	rank int32
}

// channel names a trace.Channels channel, or with no ranks a group's collectives.
type channel struct {
	job, group uint64
	from, to   int32
	index      uint8
}

// side is one rank's end of a channel.
type side struct {
	channel
	rank     int32
	receives bool
}

func (p *process) sending(e *trace.Event) channel {
	return channel{p.Job, e.Group, int32(p.Rank), e.To.Peer, trace.ChannelOf(e.To.Tag)}
}

func (p *process) receiving(e *trace.Event) channel {
	return channel{p.Job, e.Group, e.From.Peer, int32(p.Rank), trace.ChannelOf(e.From.Tag)}
}

func (p *process) meeting(e *trace.Event) channel { return channel{p.Job, e.Group, -1, -1, 0} }

// entry is when a rank began a call, and was last seen in it. Like all times here, they
// are on the collector's clock.
type entry struct {
	seq         uint32
	start, seen int64
}

// pendingCall may have waited.
type pendingCall struct {
	process *process
	event   trace.Event
}

// delay is a time for which a rank waited for another.
type delay struct {
	start, end int64
	late       *process
}

const (
	never = math.MaxInt64
	// memory is how long entries and delays are kept after their calls.
	memory = int64(2 * time.Second)
	// maxChain is the longest chain of waits that is followed. Goroutines can make it a cycle.
	maxChain = 256
)

func newWaits() waits {
	return waits{ranks: make(map[member]*process), entries: make(map[side][]entry), members: make(map[channel][]int32)}
}

func (w *waits) admit(p *process) { w.ranks[member{p.Job, int32(p.Rank)}] = p }

func (w *waits) forget(p *process) {
	if m := (member{p.Job, int32(p.Rank)}); w.ranks[m] == p {
		delete(w.ranks, m)
	}
}

func (w *waits) note(p *process, e *trace.Event, finished bool) {
	if e.Kinds&(trace.Sends|trace.Receives|trace.Meets) == 0 {
		return
	}
	start, end, rank := p.common(e.Start), p.common(e.End), int32(p.Rank)
	if finished && !e.Nested && e.Role != trace.Background && p.ticks(start, end) > 0 {
		call := pendingCall{p, *e}
		call.event.Start, call.event.End = start, end
		w.pending = append(w.pending, call)
	}
	if e.Role == trace.Waiting {
		return
	}
	if e.Kinds&trace.Sends != 0 {
		w.enter(p, side{p.sending(e), rank, false}, entry{e.To.Seq, start, end})
	}
	if e.Kinds&trace.Receives != 0 {
		w.enter(p, side{p.receiving(e), rank, true}, entry{e.From.Seq, start, end})
	}
	if e.Kinds&trace.Meets != 0 {
		group := p.meeting(e)
		if w.enter(p, side{group, rank, false}, entry{e.To.Seq, start, end}) {
			w.members[group] = append(w.members[group], rank)
		}
	}
}

// ticks returns the time between two others, as whole ticks.
func (p *process) ticks(start, end int64) int64 {
	tick := int64(p.limits.Tick)
	return (end/tick - start/tick) * tick
}

// enter reports whether the entry is the side's first.
func (w *waits) enter(p *process, at side, e entry) bool {
	entries := w.entries[at]
	i := len(entries)
	for i > 0 && int32(entries[i-1].seq-e.seq) > 0 {
		i--
	}
	if i > 0 && p.ticks(entries[i-1].start, e.start) == 0 { // the first of a tick stands for the rest
		entries[i-1].seen = max(entries[i-1].seen, e.seen)
		return false
	}
	w.entries[at] = slices.Insert(entries, i, e)
	return len(entries) == 0
}

// began returns when a side began a call, or an earlier one in the same tick. It returns 0
// if that was long ago.
func (w *waits) began(at side, seq uint32) int64 {
	entries := w.entries[at]
	i := sort.Search(len(entries), func(i int) bool { return int32(entries[i].seq-seq) > 0 })
	if i == 0 {
		return 0
	}
	return entries[i-1].start
}

// arrival is when a rank began a call.
type arrival struct {
	at   int64
	rank int32
}

// settle shares out the blame for the calls that ended before the horizon.
func (w *waits) settle(horizon int64, processes []*process) {
	type blamed struct {
		delay
		call *pendingCall
	}
	var due []pendingCall
	w.pending = slices.DeleteFunc(w.pending, func(c pendingCall) bool {
		if c.event.End < horizon {
			due = append(due, c)
		}
		return c.event.End < horizon
	})
	var delays []blamed
	arrivals := make(map[collective][]arrival)
	for i := range due {
		if d := w.delayOf(&due[i], arrivals); d.late != nil {
			delays = append(delays, blamed{d, &due[i]})
			due[i].process.delays = append(due[i].process.delays, d)
		}
	}
	for _, p := range processes {
		slices.SortFunc(p.delays, func(a, b delay) int { return cmp.Compare(a.end, b.end) })
	}
	for _, d := range delays {
		waiter := d.call.process
		waiter.blame(waiter.sites[d.call.event.Site], d.delay, 0)
	}
	w.forgetBefore(horizon-memory, processes)
}

type collective struct {
	group channel
	seq   uint32
}

// delayOf returns the part of a call before the last rank that it needed began its own.
func (w *waits) delayOf(c *pendingCall, cache map[collective][]arrival) delay {
	p, e := c.process, &c.event
	d := delay{start: e.Start, end: e.Start}
	consider := func(a arrival) bool {
		late := w.ranks[member{p.Job, a.rank}]
		// A call that ended before a rank came did not need it.
		if late == nil || late == p || a.at > e.End+p.doubtAbout(late) {
			return false
		}
		if until := min(a.at, e.End); until > d.end {
			d.end, d.late = until, late
		}
		return true
	}
	if e.Kinds&trace.Sends != 0 {
		consider(arrival{w.began(side{p.sending(e), e.To.Peer, true}, e.To.Seq), e.To.Peer})
	}
	if e.Kinds&trace.Receives != 0 {
		consider(arrival{w.began(side{p.receiving(e), e.From.Peer, false}, e.From.Seq), e.From.Peer})
	}
	if e.Kinds&trace.Meets != 0 {
		key := collective{p.meeting(e), e.To.Seq}
		if cache[key] == nil {
			cache[key] = w.arrivals(key)
		}
		for _, a := range cache[key] {
			if a.at <= e.Start || consider(a) {
				break
			}
		}
	}
	return d
}

// arrivals returns the latest first.
func (w *waits) arrivals(at collective) (all []arrival) {
	for _, rank := range w.members[at.group] {
		all = append(all, arrival{w.began(side{at.group, rank, false}, at.seq), rank})
	}
	slices.SortFunc(all, func(a, b arrival) int { return cmp.Compare(b.at, a.at) })
	return all
}

// doubtAbout returns how far the clocks of two ranks may now be apart.
func (p *process) doubtAbout(other *process) int64 {
	if p.clock == other.clock {
		return 0
	}
	return p.clock.doubt(p.until-p.Clock.Shift) + other.clock.doubt(other.until-other.Clock.Shift)
}

// blame gives a delay of p's to the late rank, but for the parts in which that one waited too.
func (p *process) blame(where *siteTotal, d delay, depth int) {
	own, earlier := p.ticks(d.start, d.end), d.late.delays
	if own == 0 {
		return
	}
	first := sort.Search(len(earlier), func(i int) bool { return earlier[i].end > d.start })
	for _, cause := range earlier[first:] {
		if depth == maxChain || d.start >= d.end || cause.start >= d.end {
			break
		}
		cause.start, cause.end = max(cause.start, d.start), min(cause.end, d.end)
		if cause.late != p {
			own -= p.ticks(cause.start, cause.end)
			p.blame(where, cause, depth+1)
			d.start = cause.end
		}
	}
	if own > 0 {
		d.late.caused[where] += own
	}
}

// earliestWait returns the start of the oldest call whose blame has yet to be shared out.
func (w *waits) earliestWait(processes []*process) int64 {
	earliest := int64(never)
	for i := range w.pending {
		earliest = min(earliest, w.pending[i].event.Start)
	}
	for _, p := range processes {
		for i := range p.open {
			if e := &p.open[i]; !p.parted && (e.Role == trace.Blocking || e.Role == trace.Waiting) {
				earliest = min(earliest, p.common(e.Start))
			}
		}
	}
	return earliest
}

// forgetDelays drops those that ended before t. It keeps the latest of them that ended
// since needed, as p may be the cause of a long wait that is not over.
func (p *process) forgetDelays(t, needed int64) {
	before := func(t int64) int {
		return sort.Search(len(p.delays), func(i int) bool { return p.delays[i].end >= t })
	}
	p.delays = slices.Delete(p.delays, 0, max(before(needed), before(t)-p.limits.Events/16))
}

func (w *waits) forgetBefore(t int64, processes []*process) {
	needed := min(t, w.earliestWait(processes))
	for _, p := range processes {
		p.forgetDelays(t, needed)
	}
	clear(w.members)
	for at, entries := range w.entries {
		entries = slices.DeleteFunc(entries, func(e entry) bool { return e.seen < t })
		if len(entries) == 0 {
			delete(w.entries, at)
			continue
		}
		w.entries[at] = entries
		if at.from < 0 {
			w.members[at.channel] = append(w.members[at.channel], at.rank)
		}
	}
}
