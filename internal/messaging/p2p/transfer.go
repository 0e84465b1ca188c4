package p2p

import (
	"context"
	"errors"
	"fmt"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/trace"
)

// Nobody is a member with which every transfer ends at once, and moves nothing.
const Nobody = -2

// Transfer describes one side of a message between two members.
type Transfer struct {
	Send   bool
	Sync   bool // a send ends only once a receive has matched it
	Probe  bool // a receive leaves its message for another, and has no Buf
	Tag    int32
	Member int // the other side, Nobody, or for a receive Any
	Buf    elem.Span

	// Claim, if set, is where a probe sets its message aside, or the message of a receive.
	Claim *Claim

	// Grow, if set, makes the buffer of a receive, of at most Limit elements.
	Grow  func(count int) []byte
	Limit int

	// OneSided sends to, or receives from, offset At of the memory that Member
	// shares. Buf cannot then have a Layout. See Group.Reach.
	OneSided bool
	At       int
}

// size is Buf.Size, without a copy of Buf.
func (t *Transfer) size() int { return t.Buf.Layout.SizeIn(t.Buf.Bytes) }

func (g *Group) check(t *Transfer) error {
	switch {
	case g.err != nil:
		return g.err
	case (t.Member < 0 || t.Member >= len(g.members)) && t.Member != Nobody && (t.Send || t.Member != Any):
		return fmt.Errorf("there is no rank %d; ranks run from 0 to %d", t.Member, len(g.members)-1)
	case t.Tag < 0 && (t.Send || t.Tag != Any):
		return fmt.Errorf("tag %d is negative; use 0 or more", t.Tag)
	case t.Limit < 0:
		return fmt.Errorf("limit %d is negative; give the most elements to accept", t.Limit)
	case t.Claim != nil && !t.Probe && t.Claim.message == nil && t.Member != Nobody:
		return errors.New("the message has been received already; claim another")
	case t.Buf.Layout != nil:
		return t.checkLayout()
	}
	return nil
}

// maxMessage is the most bytes that a frame can announce. Only a view that repeats can have more.
const maxMessage = 1<<48 - 1

func (t *Transfer) checkLayout() error {
	switch {
	case t.OneSided:
		return errors.New("a network card cannot reach scattered elements; report this as a bug")
	case !t.Send && t.Buf.Layout.Repeats():
		return elem.ErrRepeats
	case t.size() > maxMessage:
		return fmt.Errorf("a message of %d bytes is more than any rank can hold; send fewer elements", t.size())
	}
	return nil
}

// statusOfNobody is what a receive from Nobody finds.
var statusOfNobody = Status{Source: Nobody, Tag: Any}

func (g *Group) start(r *Request, t *Transfer) {
	if t.Member == Nobody {
		r.group, r.status = g, statusOfNobody
		r.finish(nil)
		return
	}
	r.call.Tag, r.call.Type = t.Tag, t.Buf.Type
	if t.Probe {
		r.claim = t.Claim
		g.probe(r, t.Member)
		return
	}
	r.layout, r.packed, r.synchronous = t.Buf.Layout, t.size(), t.Sync
	if t.Buf.GPU != nil {
		g.stageTransfer(r, t)
	}
	g.engine.recorder.note(g, &r.call, t.Member, t.Send)
	if t.OneSided {
		g.startOneSided(r, t)
		return
	}
	if t.Send {
		r.status = g.statusOfSend(t)
		g.send(r, t.Member, t.Buf.Bytes)
		return
	}
	r.limit = r.packed
	if t.Grow != nil {
		r.grow, r.limit = t.Grow, min(t.Limit, elem.MaxCount)*t.Buf.Type.Size()
	}
	if t.Claim != nil {
		g.receiveClaimed(r, t.Claim, t.Buf.Bytes)
		return
	}
	g.receive(r, t.Member, t.Buf.Bytes)
}

func (g *Group) statusOfSend(t *Transfer) Status {
	return Status{Source: g.rank, Tag: t.Tag, Count: t.Buf.Type.Count(t.size())}
}

// Do carries out one or two transfers at once, and returns the last one's Status.
func (g *Group) Do(ctx context.Context, transfers ...Transfer) (Status, error) {
	if ctx.Err() != nil {
		return Status{}, Ended(ctx)
	}
	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	for i := range transfers {
		if err := g.check(&transfers[i]); err != nil {
			return Status{}, err
		}
	}
	if len(transfers) == 2 && g.sendAtOnce(&transfers[0]) {
		transfers = transfers[1:]
		if status, ok := g.receiveAtOnce(&transfers[0]); ok {
			return status, nil
		}
	}
	requests := make([]*Request, 0, 2)
	for i := range transfers {
		r := e.newRequest()
		requests = append(requests, r)
		r.followed = i+1 < len(transfers) && transfers[i+1].follows(&transfers[i])
		g.start(r, &transfers[i])
	}
	e.await(ctx, requests)
	status := requests[len(requests)-1].status
	return status, e.collect(requests)
}

// follows reports whether t will put a frame on first's link as soon as it starts.
func (t *Transfer) follows(first *Transfer) bool {
	return t.Send && t.Member == first.Member && !t.OneSided && t.Buf.GPU == nil
}

// collect recycles finished requests, and returns the first of their errors.
func (e *Engine) collect(requests []*Request) (err error) {
	for _, r := range requests {
		if err == nil {
			err = r.err
		}
		e.recycle(r)
	}
	return err
}

// Start begins a transfer in r, which is zero or over, and must then not be copied.
func (g *Group) Start(r *Request, t *Transfer) {
	var flight *trace.Flight
	if scope := g.Trace; scope != nil {
		call := t.Trace(scope)
		defer call.End()
		flight = call.Flight()
	}
	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if r.group != nil {
		*r = Request{}
	}
	r.group, r.sending, r.flight = g, t.Send, flight
	if err := g.check(t); err != nil {
		r.finish(err)
		return
	}
	if g.sendAtOnce(t) {
		r.status = g.statusOfSend(t)
		r.finish(nil)
		return
	}
	g.start(r, t)
	e.background.adopt(r)
}

func (g *Group) startPooled(t *Transfer) *Request {
	r := g.engine.newRequest()
	g.start(r, t)
	return r
}

// Post begins a transfer without allocating. The Request is good for one call
// of Collect, and nothing else.
func (g *Group) Post(t Transfer) (*Request, error) {
	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := g.check(&t); err != nil {
		return nil, err
	}
	r := g.startPooled(&t)
	e.background.adopt(r)
	return r, nil
}

// Collect waits for requests from Post, and returns the first of their errors.
func (g *Group) Collect(ctx context.Context, requests []*Request) error {
	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	e.await(ctx, requests)
	return e.collect(requests)
}

// Trace begins the call that carries out t.
func (t *Transfer) Trace(scope *trace.Scope) *trace.Call {
	if t.Send {
		return scope.Send(t.Member, t.Tag, t.size())
	}
	return scope.Recv(t.Member, t.Tag)
}
