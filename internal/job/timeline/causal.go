package timeline

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/goclust/goclust/internal/messaging/trace"
)

// The clocks are compared along the way to the collector, which may be much slower than
// the links. So what is left of their error could show an effect before its cause. Where
// a message or a barrier shows that, the early clock leaps forward, as Lamport's do, and
// then falls back by a thousandth of the time that passes.

// corrected is a clock with its leaps.
type corrected struct {
	*clock
	leaps []leap // in order; each leads by more than is left of the last
}

// leap says that from a time of the machine's on, its clock leads by so much.
type leap struct{ at, lead int64 }

const fallBack = 1000

func (l leap) leadAt(t int64) int64 { return max(l.lead-(t-l.at)/fallBack, 0) }

// after returns the index of the first leap after t.
func (c *corrected) after(t int64) int {
	return sort.Search(len(c.leaps), func(i int) bool { return c.leaps[i].at > t })
}

func (c *corrected) lead(t int64) int64 {
	if i := c.after(t); i > 0 {
		return c.leaps[i-1].leadAt(t)
	}
	return 0
}

func (c *corrected) leap(t, by int64) {
	l, from := leap{t, c.lead(t) + by}, c.after(t)
	to := from
	for to < len(c.leaps) && c.leaps[to].lead <= l.leadAt(c.leaps[to].at) {
		to++
	}
	c.leaps = slices.Replace(c.leaps, from, to, l)
}

// moment is a time on one machine's clock.
type moment struct {
	clock *corrected
	at    int64
}

func (m moment) estimated() int64 { return m.clock.common(m.at) }

func (m moment) common() int64 { return m.estimated() + m.clock.lead(m.at) }

func (m moment) doubt() int64 { return m.clock.doubt(m.at) }

// order says that no effect came before any cause.
type order struct {
	causes, effects []moment
	turn            int64 // by which the orders are sorted
}

// ordersOf returns those that the events show.
func ordersOf(lives []*life) (orders []*order) {
	type key struct {
		channel
		seq uint32
	}
	byKey := make(map[key]*order)
	of := func(ch channel, seq uint32) *order {
		o := byKey[key{ch, seq}]
		if o == nil {
			o = new(order)
			byKey[key{ch, seq}], orders = o, append(orders, o)
		}
		return o
	}
	for _, l := range lives {
		for _, e := range l.events {
			if e.Role == trace.Waiting {
				continue
			}
			start, end := l.moment(e.Start), l.moment(e.End)
			if e.Kinds&trace.Sends != 0 {
				o := of(l.sending(e.Event), e.To.Seq)
				o.causes = append(o.causes, start)
			}
			if e.Kinds&trace.Receives != 0 && !e.unfinished {
				o := of(l.receiving(e.Event), e.From.Seq)
				o.effects = append(o.effects, end)
			}
			if e.Kinds&trace.Meets != 0 && !e.unfinished && needsAll(l.sites[e.Site].Name, e.Bytes) {
				o := of(l.meeting(e.Event), e.To.Seq)
				o.causes, o.effects = append(o.causes, start), append(o.effects, end)
			}
		}
	}
	return slices.DeleteFunc(orders, func(o *order) bool { return len(o.causes) == 0 || len(o.effects) == 0 })
}

// needsAll reports whether a collective ends on no rank before it has begun on all.
func needsAll(name string, bytes int64) bool {
	switch strings.TrimPrefix(name, "Start") {
	case "Barrier", "Window.Fence":
		return true
	case "AllReduce", "AllGather", "AllToAll":
		return bytes > 0
	}
	return false
}

const (
	// leastLatency is less than that of any link, in nanoseconds.
	leastLatency = 20
	maxPasses    = 32
)

// enforce makes the clocks leap until the orders hold, and reports whether they do.
func enforce(orders []*order) bool {
	for range maxPasses {
		for _, o := range orders {
			o.turn = o.lastCause().common()
		}
		slices.SortFunc(orders, func(a, b *order) int { return cmp.Compare(a.turn, b.turn) })
		leapt := false
		for _, o := range orders {
			leapt = o.enforce() || leapt
		}
		if !leapt {
			return true
		}
	}
	return false
}

func (o *order) lastCause() moment {
	return slices.MaxFunc(o.causes, func(a, b moment) int { return cmp.Compare(a.common(), b.common()) })
}

func (o *order) enforce() (leapt bool) {
	cause := o.lastCause()
	for _, effect := range o.effects {
		early := cause.common() - effect.common()
		// Beyond the clocks' doubt, it is a call that failed, and really ended so soon.
		if early < 0 || effect.clock == cause.clock || cause.estimated()-effect.estimated() > 2*(cause.doubt()+effect.doubt()) {
			continue
		}
		effect.clock.leap(effect.at, early+leastLatency)
		leapt = true
	}
	return leapt
}
