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

// remoteMemory is what a peer shares in one group.
type remoteMemory struct {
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
		e.released.Broadcast()
	})()
	g.waitWhile(func(o *rdmaOffload) bool {
		_, granted := o.granted[g.id]
		return granted && ctx.Err() == nil
	})
}

func (o *rdmaOffload) unshare(group uint64) {
	if place, ok := o.granted[group]; ok {
		o.link.Unshare(place)
		delete(o.granted, group)
		o.peer.engine.released.Broadcast()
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
	r, p := e.newRequest(), g.peer(member)
	r.group, r.member, r.peer, r.sending = g, member, p, true
	o, remote := p.offloads.rdma(), &remoteMemory{asking: r}
	if o.reached == nil {
		o.reached = make(map[*Group]*remoteMemory)
	}
	o.reached[g] = remote
	p.post(outgoing{header: g.header(frame.Ask, frame.Call{})})
	requests := []*Request{r}
	e.await(ctx, requests)
	return remote.size > 0, e.collect(requests)
}

func (o *rdmaOffload) onAsk(h *frame.Header) {
	answer := frame.Header{Kind: frame.Grant, Group: h.Group}
	p := o.peer
	g := p.engine.groups[h.Group]
	isMember := g != nil && int(h.Source) < len(g.members) && g.members[h.Source] == p.rank
	if _, again := o.granted[h.Group]; isMember && !again && g.err == nil && len(g.shared) > 0 && o.link != nil {
		if place, ok := o.link.Share(g.shared); ok {
			if o.granted == nil {
				o.granted = make(map[uint64]rdmalink.Place)
			}
			o.granted[g.id], answer.Size = place, uint64(len(g.shared))
			answer = withPlace(answer, place)
		}
	}
	p.post(outgoing{header: answer})
}

func (o *rdmaOffload) onGrant(h *frame.Header) {
	remote := o.reached[o.peer.engine.groups[h.Group]]
	if remote == nil || remote.asking == nil {
		return // its group has failed
	}
	if o.link != nil {
		remote.place, remote.size = placeIn(h), int(h.Size)
	}
	remote.asking.finish(nil)
	remote.asking = nil
}

// startOneSided starts a Transfer that is OneSided.
func (g *Group) startOneSided(r *Request, t *Transfer) {
	p := g.peer(t.Member)
	o := p.offloads.rdma()
	r.group, r.member, r.peer, r.buf, r.sending, r.matched = g, t.Member, p, t.Buf.Bytes, t.Send, true
	switch remote := o.reached[g]; {
	case len(r.buf) == 0:
		r.finish(nil)
	case remote == nil || t.At < 0 || len(r.buf) > remote.size-t.At:
		r.finish(fmt.Errorf("%d bytes at %d lie outside what %s shares", len(r.buf), t.At, g.name(t.Member)))
	default:
		o.accesses.push(access{Request: r, remote: remote.place.Plus(t.At)})
		p.flush()
	}
}
