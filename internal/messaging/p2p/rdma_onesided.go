package p2p

import (
	"context"
	"fmt"

	"github.com/goclust/goclust/internal/link/rdmalink"
	"github.com/goclust/goclust/internal/messaging/frame"
)

// A member of a group may share memory, which others then read and write by their
// cards alone. Each first asks for it, so that only pairs that need a connection
// and a registration have one. The grant lasts until the group has failed or been
// released at the asking end, which then says Quit: its card would break the whole
// connection if it met memory that had been taken back.

// farMemory is what a peer shares in one group.
type farMemory struct {
	asking *Request // until the answer
	place  rdmalink.Place
	size   int // 0 if it was refused
}

// Share offers memory to the other members. It may be unmapped once the group is
// released: a member's late write then lands in pages that no one can see.
func (g *Group) Share(memory []byte) {
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	g.shared = memory
}

// AwaitUnshared returns once no member can reach the memory, or ctx has ended.
// The caller knows that each is about to release the group.
func (g *Group) AwaitUnshared(ctx context.Context) {
	e := g.engine
	defer context.AfterFunc(ctx, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.quieter.Broadcast()
	})()
	g.waitWhile(func(d *direct) bool {
		_, granted := d.granted[g.id]
		return granted && ctx.Err() == nil
	})
}

func (e *Engine) unshare(p *peer, group uint64) {
	if place, ok := p.direct.granted[group]; ok {
		p.direct.link.Unshare(place)
		delete(p.direct.granted, group)
		e.quieter.Broadcast()
	}
}

// Reach asks for a member's shared memory, and reports whether a Transfer to it
// may be OneSided. It is called at most once for each member.
func (g *Group) Reach(ctx context.Context, member int) (bool, error) {
	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if g.err != nil {
		return false, g.err
	}
	r, p := e.newRequest(), e.peer(g.members[member])
	r.group, r.member, r.peer, r.sending = g, member, p, true
	far := &farMemory{asking: r}
	if p.direct.reached == nil {
		p.direct.reached = make(map[*Group]*farMemory)
	}
	p.direct.reached[g] = far
	e.post(p, outgoing{header: g.header(frame.Ask, frame.Call{})})
	requests := []*Request{r}
	e.await(ctx, requests)
	return far.size > 0, e.collect(requests)
}

func (e *Engine) onAsk(p *peer, h *frame.Header) {
	answer := frame.Header{Kind: frame.Grant, Group: h.Group}
	g, d := e.groups[h.Group], &p.direct
	isMember := g != nil && int(h.Source) < len(g.members) && g.members[h.Source] == p.rank
	if _, again := d.granted[h.Group]; isMember && !again && g.err == nil && len(g.shared) > 0 && d.link != nil {
		if place, ok := d.link.Share(g.shared); ok {
			if d.granted == nil {
				d.granted = make(map[uint64]rdmalink.Place)
			}
			d.granted[g.id], answer.Size = place, uint64(len(g.shared))
			answer = withPlace(answer, place)
		}
	}
	e.post(p, outgoing{header: answer})
}

func (e *Engine) onGrant(p *peer, h *frame.Header) {
	far := p.direct.reached[e.groups[h.Group]]
	if far == nil || far.asking == nil {
		return // its group has failed
	}
	if p.direct.link != nil {
		far.place, far.size = placeIn(h), int(h.Size)
	}
	e.finish(far.asking, nil)
	far.asking = nil
}

// access starts a OneSided transfer.
func (g *Group) access(r *Request, t *Transfer) {
	e := g.engine
	p := e.peer(g.members[t.Member])
	r.group, r.member, r.peer, r.buf, r.sending, r.matched = g, t.Member, p, t.Buf.Bytes, t.Send, true
	switch far := p.direct.reached[g]; {
	case len(r.buf) == 0:
		e.finish(r, nil)
	case far == nil || t.At < 0 || len(r.buf) > far.size-t.At:
		e.finish(r, fmt.Errorf("%d bytes at %d lie outside what %s shares", len(r.buf), t.At, g.name(t.Member)))
	default:
		r.far = far.place.Plus(t.At)
		p.direct.accesses.push(r)
		e.flush(p)
	}
}
