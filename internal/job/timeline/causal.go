package timeline

import (
	"slices"
	"strings"

	"github.com/goclust/goclust/internal/messaging/trace"
)

// The clocks are compared along the way to the collector, which may be much slower than
// the links. So what is left of their error could show an effect before its cause. The
// messages and barriers among the events say by how much to move them.

// moment is a time on one machine's clock.
type moment struct {
	clock *clock
	at    int64
}

func (m moment) common() int64 { return m.clock.common(m.at) }

func (m moment) doubt() int64 { return m.clock.doubt(m.at) }

// order says that no effect came before any cause.
type order struct{ causes, effects []moment }

// ordersOf returns those that involve more than one clock.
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
	maxPasses    = 64
)

// enforce moves the clocks, within their doubt, until the orders hold, and reports
// whether they do.
func enforce(orders []*order) bool {
	for range maxPasses {
		moved := false
		for _, o := range orders {
			moved = o.enforce() || moved
		}
		if !moved {
			return true
		}
	}
	return false
}

func (o *order) enforce() (moved bool) {
	cause := o.causes[0]
	for _, other := range o.causes[1:] {
		if other.common() > cause.common() {
			cause = other
		}
	}
	for _, effect := range o.effects {
		early := cause.common() - effect.common()
		// A call that has failed may really have ended so soon.
		if early < 0 || effect.clock == cause.clock || early > 2*(cause.doubt()+effect.doubt()) {
			continue
		}
		if effect.clock.exact {
			cause.clock.move(cause.at, -early-leastLatency)
		} else {
			effect.clock.move(effect.at, early+leastLatency)
		}
		moved = true
	}
	return moved
}
