package p2p

import (
	"runtime"

	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/sys/machine"
)

// A probe waits among the receives, and so is cancelled, failed and reported as they
// are. It sees only messages that no receive has taken.

// probe starts r, which has its call.
func (g *Group) probe(r *Request, from int) {
	r.group, r.member, r.probing = g, from, true
	if from != Any {
		r.peer = g.peer(from)
	}
	var found bool
	if r.status, found = g.messages.find(r); found {
		r.finish(nil)
		return
	}
	g.messages.posted.push(r)
}

func (box *mailbox) find(r *Request) (Status, bool) {
	for _, m := range box.early.items() {
		if r.matches(&m.header) {
			return statusOf(&m.header), true
		}
	}
	return Status{}, false
}

// answerProbes ends those that wait for the message which h announces.
func (box *mailbox) answerProbes(h *frame.Header) {
	for i := 0; i < len(box.posted.items()); {
		r := box.posted.items()[i]
		if !r.probing || !r.matches(h) {
			i++
			continue
		}
		box.posted.remove(i)
		r.status = statusOf(h)
		r.finish(nil)
	}
}

// TryProbe is a probe that does not wait, but reads once what the links hold.
func (g *Group) TryProbe(from int, tag int32) (status Status, found bool, err error) {
	e := g.engine
	e.mu.Lock()
	status, found, err = g.tryProbe(from, tag)
	toGoroutines, crowded := e.opts.YieldToGoroutines, e.opts.RanksPerCore > 1
	e.mu.Unlock()
	// The caller may well ask again at once, and keep the sender from its core.
	if !found && toGoroutines {
		runtime.Gosched()
	}
	if !found && crowded {
		machine.YieldCore()
	}
	return status, found, err
}

func (g *Group) tryProbe(from int, tag int32) (Status, bool, error) {
	if err := g.check(&Transfer{Member: from, Tag: tag}); err != nil {
		return Status{}, false, err
	}
	if from == Nobody {
		return statusOfNobody, true, nil
	}
	e, wanted := g.engine, Request{member: from, call: frame.Call{Tag: tag}}
	status, found := g.messages.find(&wanted)
	if !found && !e.driving {
		e.sweepAsCaller()
		status, found = g.messages.find(&wanted)
	}
	return status, found, g.err
}

// sweepAsCaller is a drive of one turn, which serves every peer.
func (e *Engine) sweepAsCaller() {
	e.driving = true
	e.drives++
	e.background.interrupt()
	e.sweep()
	e.driving = false
	if e.background.urgent {
		e.background.wake()
	}
}
