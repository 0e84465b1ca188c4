package p2p

import "github.com/goclust/goclust/internal/messaging/frame"

// A probe waits among the receives, and so is cancelled, failed and reported as they
// are. It sees only messages that no receive has taken.

// Claim is a message that a probe has set aside, for a receive that names it.
type Claim struct {
	message *message // nil once it has been received
	Status  Status
}

// probe starts r, which has its call and any claim.
func (g *Group) probe(r *Request, from int) {
	r.group, r.member, r.probing = g, from, r.claim == nil
	if from != Any {
		r.peer = g.peer(from)
	}
	var found bool
	if r.status, found = g.find(r); found {
		r.finish(nil)
		return
	}
	g.messages.posted.push(r)
}

// find looks for the first message that a probe matches.
func (g *Group) find(r *Request) (Status, bool) {
	early := &g.messages.early
	for i, m := range early.items() {
		switch {
		case !r.matches(&m.header):
		case r.claim != nil:
			return r.claim.setAside(early.remove(i)), true
		default:
			return statusOf(&m.header), true
		}
	}
	return Status{}, false
}

// setAside repays the message's credit at once, as a receive would: nothing could if the
// claim were dropped, or the group failed.
func (claim *Claim) setAside(m *message) Status {
	claim.message, claim.Status = m, statusOf(&m.header)
	m.peer.free(&m.header)
	return claim.Status
}

// receiveClaimed starts r, which has its call and limit.
func (g *Group) receiveClaimed(r *Request, claim *Claim, buf []byte) {
	m := claim.message
	r.group, r.buf, claim.message = g, buf, nil
	r.take(m)
	m.recycle()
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

// TryProbe is a probe that does not wait, but reads once what the links hold. claim may be nil.
func (g *Group) TryProbe(from int, tag int32, claim *Claim) (status Status, found bool, err error) {
	e := g.engine
	e.mu.Lock()
	status, found, err = g.tryProbe(from, tag, claim)
	e.unlockAfterPoll(found)
	return status, found, err
}

func (g *Group) tryProbe(from int, tag int32, claim *Claim) (Status, bool, error) {
	if err := g.check(&Transfer{Member: from, Tag: tag}); err != nil {
		return Status{}, false, err
	}
	if from == Nobody {
		return statusOfNobody, true, nil
	}
	e, wanted := g.engine, Request{member: from, call: frame.Call{Tag: tag}, claim: claim}
	status, found := g.find(&wanted)
	if !found && !e.driving {
		e.beginDrive()
		e.sweep()
		e.endDrive()
		status, found = g.find(&wanted)
	}
	return status, found, g.err
}
