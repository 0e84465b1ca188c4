package p2p

import (
	"context"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/messaging/layout"
)

// Between two cores, a short message takes less time than a Request does. So in
// the plainest case it goes without one. Each function here either does all that
// the usual way would have done, or leaves the message to it and reports false.

const (
	// maxShort is the longest payload that goes without a Request.
	maxShort = 32 << 10

	// maxInPlace is the longest that is copied whole before its receiver sees it.
	maxInPlace = 4 << 10
)

// ringConn is a memoryConn whose frames can be written where they will be read.
// Its Peek repeats an error.
type ringConn interface {
	// Reserve returns n bytes of room in one piece, or nil. A Write may fill it too.
	Reserve(n int) []byte
	// Commit sends the frame in the n bytes that Reserve returned. brief may be nil.
	Commit(n int, brief *frame.Brief)
	// Linger waits a microsecond or two for a frame.
	Linger()
	// Brief returns that of the next frame, or nil. It is valid until the next Peek.
	Brief() *frame.Brief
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
func (g *Group) SendShort(ctx context.Context, to int, tag int32, buf []byte, chosen *layout.Layout, typ elem.Type) bool {
	if tag < 0 || ctx.Err() != nil {
		return false
	}
	call := frame.Call{Tag: tag, Type: typ}
	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if !g.sendShortFrom(to, &call, buf, chosen) {
		return false
	}
	e.recorder.note(g, &call, to, true)
	return true
}

// plain reports whether t, which is checked, needs nothing that only a Request has.
func (t *Transfer) plain() bool {
	return t.Buf.GPU == nil && t.Tag != Any && t.Grow == nil && !t.Sync && !t.Probe && !t.OneSided && t.Claim == nil
}

// sendAtOnce is SendShort for a Transfer of any kind.
func (g *Group) sendAtOnce(t *Transfer) bool {
	call := frame.Call{Tag: t.Tag, Type: t.Buf.Type}
	if !t.Send || !t.plain() || !g.sendShortFrom(t.Member, &call, t.Buf.Bytes, t.Buf.Layout) {
		return false
	}
	g.engine.recorder.note(g, &call, t.Member, true)
	return true
}

// receiveAtOnce is RecvShort for a Transfer of any kind.
func (g *Group) receiveAtOnce(t *Transfer) (Status, bool) {
	if t.Send || !t.plain() {
		return Status{}, false
	}
	call := frame.Call{Tag: t.Tag, Type: t.Buf.Type}
	size, ok := g.recvShort(t.Member, &call, t.Buf.Bytes, t.Buf.Layout, &Fold{})
	if ok {
		g.engine.recorder.note(g, &call, t.Member, false)
	}
	return Status{Source: t.Member, Tag: t.Tag, Count: call.Type.Count(size)}, ok
}

func (g *Group) sendShort(to int, call *frame.Call, buf []byte) bool {
	return g.sendShortFrom(to, call, buf, nil)
}

func (g *Group) sendShortFrom(to int, call *frame.Call, buf []byte, chosen *layout.Layout) bool {
	length, most := len(buf), maxShort
	if chosen != nil {
		length, most = chosen.Size(), maxInPlace
	}
	p, size := g.ringPeer(to), uint64(length)
	if p == nil || length > min(most, g.engine.eagerLimit) || cost(size) > p.out.credits {
		return false
	}
	room := p.ring.Reserve(frame.Block + frame.Padded(length))
	if room == nil {
		return false
	}
	p.out.credits -= cost(size)
	var h frame.Header
	h.Kind, h.Group, h.Source = frame.Eager, g.id, uint32(g.rank)
	h.Call.Set(call)
	h.Size, h.Length, h.Credits = size, uint32(size), uint32(p.in.repay())
	s := &p.out
	if length > maxInPlace {
		h.Encode(&s.header)
		s.pieces = [3][]byte{s.header[:], buf, padding[:len(room)-frame.Block-len(buf)]}
		_, _ = p.conn.Write(s.pieces[:]) // there is room for it all
		s.pieces[1] = nil
		return true
	}
	h.Encode((*[frame.Block]byte)(room))
	payload := room[frame.Block:][:length]
	if chosen == nil {
		copy(payload, buf)
	} else {
		chosen.Pack(payload, buf, 0)
		buf = payload
	}
	var brief *frame.Brief
	if length <= frame.MaxBrief {
		brief = &s.brief
		brief.Set(&h, buf)
	}
	p.ring.Commit(len(room), brief)
	return true
}

// RecvShort is Do for one receive into host memory, and returns its Status.Count.
// It may wait for a microsecond or two.
func (g *Group) RecvShort(ctx context.Context, from int, tag int32, buf []byte, chosen *layout.Layout, typ elem.Type) (count int, ok bool) {
	if tag < 0 || ctx.Err() != nil || chosen != nil && chosen.Repeats() {
		return 0, false
	}
	call := frame.Call{Tag: tag, Type: typ}
	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	size, ok := g.recvShort(from, &call, buf, chosen, &Fold{})
	if ok {
		e.recorder.note(g, &call, from, false)
	}
	return typ.Count(size), ok
}

// RecvShort is Recv and then Wait, for host memory. It may wait as Group.RecvShort does.
func (c *Collective) RecvShort(from int, buf []byte, fold *Fold) bool {
	e := c.group.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(c.pending) > 0 || len(buf) > maxShort {
		return false
	}
	_, ok := c.group.recvShort(from, c.Call(), buf, nil, fold)
	return ok
}

func (g *Group) recvShort(from int, call *frame.Call, buf []byte, chosen *layout.Layout, fold *Fold) (size int, ok bool) {
	e, p, box := g.engine, g.ringPeer(from), g.mailbox(call)
	if p == nil || p.in.left > 0 || len(box.early.items())+len(box.posted.items()) > 0 || !e.takeQuietTurn() {
		return 0, false
	}
	if e.mayBusyPoll() {
		p.ring.Linger()
	}
	return g.takeShort(p, from, call, buf, chosen, fold)
}

// takeNext gives a receive its peer's next frame, if that is its message and it is the
// oldest that is posted.
func (r *Request) takeNext() bool {
	if r.choice != nil {
		return r.choice.among[0].takeNext()
	}
	g := r.group
	posted := &g.messages.posted
	if items := posted.items(); len(items) == 0 || items[0] != r {
		return false
	}
	p := g.ringPeer(r.member)
	if p == nil || p.in.left > 0 || r.call.Tag == Any || r.probing || r.claim != nil || r.staging != nil || r.grow != nil {
		return false
	}
	size, ok := g.takeShort(p, r.member, &r.call, r.buf, r.layout, &r.fold)
	if ok {
		posted.remove(0)
		r.matched, r.status = true, Status{Source: r.member, Tag: r.call.Tag, Count: r.call.Type.Count(size)}
		r.finish(nil)
	}
	return ok
}

// takeShort receives p's next frame, if that is all of a message for call.
func (g *Group) takeShort(p *peer, from int, call *frame.Call, buf []byte, chosen *layout.Layout, fold *Fold) (size int, ok bool) {
	payload, credits, ok := g.peekShort(p, from, call)
	size, room := len(payload), chosen.SizeIn(buf)
	fits := size == room || size < room && call.Collective == frame.None
	if !ok || !fits || cost(uint64(size)) > p.in.allowed {
		return 0, false
	}
	switch {
	case chosen != nil:
		chosen.Unpack(buf, 0, payload)
	case fold.Kernel == nil:
		copy(buf, payload)
	default:
		fold.Apply(buf, 0, payload)
	}
	p.conn.Discard(frame.Block + frame.Padded(size))
	p.out.credits += credits
	p.in.allowed -= cost(uint64(size))
	p.freeEager(uint64(size))
	return size, true
}

// peekShort returns what p's next frame carries, if that is all of a member's message
// for call.
func (g *Group) peekShort(p *peer, from int, call *frame.Call) (payload []byte, credits int, ok bool) {
	if brief := p.ring.Brief(); brief != nil {
		return brief.Payload(), brief.Credits(), brief.Matches(g.id, call)
	}
	arrived, _ := p.conn.Peek(frame.Block)
	var h frame.Header
	if len(arrived) == 0 || h.Decode((*[frame.Block]byte)(arrived)) != nil {
		return nil, 0, false
	}
	if h.Kind != frame.Eager || h.Group != g.id || int(h.Source) != from || h.Call != *call ||
		frame.Block+frame.Padded(int(h.Length)) > len(arrived) {
		return nil, 0, false
	}
	return arrived[frame.Block:][:h.Length], int(h.Credits), true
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
