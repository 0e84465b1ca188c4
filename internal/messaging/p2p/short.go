package p2p

import (
	"context"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
)

// Between two cores, a short message takes less time than a Request does. So in
// the plainest case it goes without one. Each function here either does all that
// the usual way would have done, or leaves the message to it and reports false.

// maxShort is the longest payload that is copied whole before its receiver sees it.
const maxShort = 32 << 10

// ringConn is a memoryConn whose frames can be written where they will be read.
// Its Peek repeats an error.
type ringConn interface {
	// Reserve returns n bytes of room in one piece, or nil.
	Reserve(n int) []byte
	// Commit sends the n bytes that Reserve returned.
	Commit(n int)
}

// ringPeer returns a member's peer, if the group works and they share a ring
// with nothing waiting to enter it.
func (g *Group) ringPeer(member int) *peer {
	if g.err != nil || uint(member) >= uint(len(g.members)) {
		return nil
	}
	p := g.engine.peers[g.members[member]]
	if p == nil || p.ring == nil || p.broken || p.out.backlog() {
		return nil
	}
	return p
}

// SendShort is Do for one send from host memory.
func (g *Group) SendShort(ctx context.Context, to int, tag int32, buf []byte, typ elem.Type) bool {
	if tag < 0 || ctx.Err() != nil {
		return false
	}
	call := frame.Call{Tag: tag, Type: typ}
	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if !g.sendShort(to, &call, buf) {
		return false
	}
	e.recorder.note(g, &call, to, true)
	return true
}

func (g *Group) sendShort(to int, call *frame.Call, buf []byte) bool {
	p, size := g.ringPeer(to), uint64(len(buf))
	if p == nil || len(buf) > min(maxShort, g.engine.eagerLimit) || cost(size) > p.out.credits {
		return false
	}
	room := p.ring.Reserve(frame.Block + frame.Padded(len(buf)))
	if room == nil {
		return false
	}
	p.out.credits -= cost(size)
	var h frame.Header
	h.Kind, h.Group, h.Source, h.Call = frame.Eager, g.id, uint32(g.rank), *call
	h.Size, h.Length, h.Credits = size, uint32(size), uint32(p.in.repay())
	h.Encode((*[frame.Block]byte)(room))
	copy(room[frame.Block:], buf)
	p.ring.Commit(len(room))
	return true
}

// RecvShort is Do for one receive into host memory, and returns its Status.Count.
// It may wait for a microsecond or two.
func (g *Group) RecvShort(ctx context.Context, from int, tag int32, buf []byte, typ elem.Type) (count int, ok bool) {
	if tag < 0 || ctx.Err() != nil {
		return 0, false
	}
	call := frame.Call{Tag: tag, Type: typ}
	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	size, ok := g.recvShort(from, &call, buf, &Fold{})
	if ok {
		e.recorder.note(g, &call, from, false)
	}
	return size / typ.Size(), ok
}

// RecvShort is Recv and then Wait, for host memory. It may wait as Group.RecvShort does.
func (c *Collective) RecvShort(from int, buf []byte, fold *Fold) bool {
	e := c.group.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(c.pending) > 0 || len(buf) > maxShort {
		return false
	}
	_, ok := c.group.recvShort(from, c.call(c.seq), buf, fold)
	return ok
}

func (g *Group) recvShort(from int, call *frame.Call, buf []byte, fold *Fold) (size int, ok bool) {
	e, p, box := g.engine, g.ringPeer(from), g.mailbox(call)
	if p == nil || p.in.left > 0 || len(box.early.items())+len(box.posted.items()) > 0 || !e.takeQuietTurn() {
		return 0, false
	}
	for looks := 0; e.mayBusyPoll() && looks < busyPollLooks && !p.memory.Ready(false); {
		looks++
	}
	arrived, _ := p.conn.Peek(frame.Block)
	var h frame.Header
	if len(arrived) == 0 || h.Decode((*[frame.Block]byte)(arrived)) != nil {
		return 0, false
	}
	size, whole := int(h.Length), frame.Block+frame.Padded(int(h.Length))
	fits := size == len(buf) || size < len(buf) && call.Collective == frame.None
	if h.Kind != frame.Eager || h.Group != g.id || int(h.Source) != from || h.Call != *call ||
		!fits || whole > len(arrived) || cost(h.Size) > p.in.allowed {
		return 0, false
	}
	payload := arrived[frame.Block:][:size]
	if fold.Kernel == nil {
		copy(buf, payload)
	} else {
		fold.Apply(buf, 0, payload)
	}
	p.conn.Discard(whole)
	p.out.credits += int(h.Credits)
	p.in.allowed -= cost(h.Size)
	p.free(&h)
	return size, true
}

// takeQuietTurn counts as a drive of one turn, unless that turn would have more
// to do than to serve one peer.
func (e *Engine) takeQuietTurn() bool {
	if e.driving || e.background.urgent || e.services.busyTurns > 0 || (e.turns+1)%sweepEvery == 0 {
		return false
	}
	e.turns++
	e.drives++
	e.background.interrupt()
	return true
}
