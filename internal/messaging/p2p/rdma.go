package p2p

import (
	"fmt"
	"slices"
	"time"

	"github.com/goclust/goclust/internal/link/rdmalink"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/sys/machine"
)

// On the rdma link, cards read and write the callers' own buffers. Such a request
// cannot end at will, even if its group fails: to take memory from under a card
// would break the connection for every group. It is held until the card, or the
// peer's, is known to have let go, or else until the link is cut.

// direct is what a peer has besides, if its Conn is a rdmalink.Link.
type direct struct {
	link rdmalink.Link // nil on other links

	// done is what link.Done told settle. Nothing else may ask: the link wakes its
	// caller once for each change, and the loans that this ends would be missed.
	done uint64

	accesses queue[*Request]     // with bytes that the link has yet to take
	loans    []*Request          // over but for their tickets
	targets  map[uint64]*Request // by ID: receives to which the peer may write

	reached map[*Group]*farMemory     // what this rank has asked the peer to share
	granted map[uint64]rdmalink.Place // by group: what it shares with the peer
}

// access is the part of a Request that concerns a direct link.
type access struct {
	far    rdmalink.Place // where buf goes, or comes from
	id     uint64         // of the message that it places, if it does
	ticket uint64         // the card uses buf until this one is done
	onLoan bool
}

// write offers the link the rest of the current frame.
func (p *peer) write() (int, error) {
	r := p.out.current.source
	if r == nil || p.direct.link == nil {
		return p.conn.Write(p.out.pieces[:])
	}
	n, ticket, err := p.direct.link.Lend(p.out.pieces[:])
	r.ticket = max(r.ticket, ticket)
	return n, err
}

// inUse reports whether a card may still be at r's buffer.
func (r *Request) inUse() bool { return r.ticket != 0 && r.ticket > r.peer.direct.done }

// hold puts off the end of a request that is in use.
func hold(r *Request, err error) {
	if r.onLoan = true; r.err == nil {
		r.err = err
	}
	r.peer.direct.loans = append(r.peer.direct.loans, r)
}

// advance starts accesses and ends loans, and reports whether it did either.
func (e *Engine) advance(p *peer) (moved bool) {
	d := &p.direct
	for len(d.accesses.items()) > 0 && p.usable() {
		r := d.accesses.items()[0]
		start := rdmalink.Link.Get
		if r.sending {
			start = rdmalink.Link.Put
		}
		n, ticket, err := start(d.link, r.far.Plus(r.moved), r.buf[r.moved:])
		if r.moved, r.ticket = r.moved+n, max(r.ticket, ticket); err != nil {
			e.sever(p, err)
		}
		if n == 0 || err != nil {
			break
		}
		moved = true
		if d.accesses.remove(0); r.moved < len(r.buf) {
			d.accesses.push(r) // long ones take turns
			break
		}
		e.endAccess(r, nil)
	}
	return e.settle(p) || moved
}

func (e *Engine) endAccess(r *Request, err error) {
	if r.id != 0 {
		placed := frame.Header{Kind: frame.Placed, ID: r.id}
		if err == nil {
			placed.Size = uint64(len(r.buf))
		}
		r.peer.out.waiting.push(outgoing{header: placed})
	}
	e.finish(r, err)
}

// settle ends the loans that are over, and reports whether any was.
func (e *Engine) settle(p *peer) bool {
	d := &p.direct
	d.done = d.link.Done()
	before, failed := len(d.loans), false
	d.loans = slices.DeleteFunc(d.loans, func(r *Request) bool {
		var err error
		if r.inUse() {
			if err = r.group.err; !p.broken || err == nil {
				return false
			}
		}
		failed = failed || r.group.err != nil
		r.ticket = 0
		e.finish(r, err)
		return true
	})
	if failed {
		e.letGo(p)
	}
	return len(d.loans) < before
}

// reclaimFor covers sending the longest eager message, and its acknowledgement.
const reclaimFor = time.Millisecond

// reclaim waits briefly for a send that is on loan, and reports whether it has
// ended. That takes nothing of the peer but its card. What the peer sends stays in
// the link meanwhile, from where it can then be folded into the same buffer.
func (e *Engine) reclaim(r *Request) bool {
	if !r.onLoan {
		return false
	}
	for p, start := r.peer, now(); !r.done && p.usable(); {
		p.direct.link.Ready(false)
		if e.flush(p); r.done || now()-start > reclaimFor {
			break
		}
		e.mu.Unlock()
		machine.YieldCore()
		e.mu.Lock()
	}
	return r.done
}

// placeFrom is the least that is worth a registration of its own.
const placeFrom = 32 << 10

// invite asks for an offered message to be written straight to r's buffer, and
// reports whether it could.
func (e *Engine) invite(p *peer, r *Request, id uint64) bool {
	d := &p.direct
	if d.link == nil || !p.usable() || len(r.buf) < placeFrom || r.fold.Kernel != nil {
		return false
	}
	place, ok := d.link.Expose(r.buf)
	if !ok {
		return false
	}
	if d.targets == nil {
		d.targets = make(map[uint64]*Request)
	}
	d.targets[id] = r
	e.post(p, outgoing{header: withPlace(frame.Header{Kind: frame.Target, ID: id, Size: uint64(len(r.buf))}, place)})
	return true
}

func withPlace(h frame.Header, place rdmalink.Place) frame.Header {
	h.Call.Count, h.Call.Digest = place.Address, place.Key
	return h
}

func placeIn(h *frame.Header) rdmalink.Place {
	return rdmalink.Place{Address: h.Call.Count, Key: h.Call.Digest}
}

// onDirect handles the frames of this file and of rdma_onesided.go.
func (e *Engine) onDirect(p *peer, h *frame.Header) error {
	switch h.Kind {
	case frame.Target:
		return e.onTarget(p, h)
	case frame.Placed:
		return e.onPlaced(p, h)
	case frame.Ask:
		e.onAsk(p, h)
	case frame.Grant:
		e.onGrant(p, h)
	case frame.Quit:
		e.unshare(p, h.Group)
	}
	return nil
}

// onTarget starts to place a message. Whatever happens, the peer gets one Placed.
func (e *Engine) onTarget(p *peer, h *frame.Header) error {
	r := p.out.offered[h.ID]
	if r == nil { // its group has failed
		e.post(p, outgoing{header: frame.Header{Kind: frame.Placed, ID: h.ID}})
		return nil
	}
	if p.direct.link == nil || h.Size != uint64(len(r.buf)) || h.Size == 0 {
		return fmt.Errorf("a place for %d bytes that no message here fits", h.Size)
	}
	if r.gpu != nil { // the card cannot reach it, so it goes in Data frames
		e.post(p, outgoing{header: frame.Header{Kind: frame.Placed, ID: h.ID}})
		e.onAccept(p, &frame.Header{ID: h.ID, Size: h.Size})
		return nil
	}
	delete(p.out.offered, h.ID)
	r.far, r.id = placeIn(h), h.ID
	p.direct.accesses.push(r)
	e.flush(p)
	return nil
}

func (e *Engine) onPlaced(p *peer, h *frame.Header) error {
	r := p.direct.targets[h.ID]
	if r == nil || h.Size != 0 && h.Size != uint64(len(r.buf)) {
		return fmt.Errorf("%d bytes placed where none were due", h.Size)
	}
	delete(p.direct.targets, h.ID)
	switch {
	case r.group.err != nil:
		e.finish(r, r.group.err)
		e.letGo(p)
	case h.Size == 0:
		p.in.accepted[h.ID] = r // Data frames follow, or the news of a failure
	default:
		e.finish(r, nil)
	}
	return nil
}

// abandonDirect fails what it can of a failed group's requests.
func (e *Engine) abandonDirect(p *peer, g *Group) {
	d := &p.direct
	switch far := d.reached[g]; {
	case far == nil && d.link == nil:
		return
	case far != nil && far.asking != nil:
		e.finish(far.asking, g.err)
		far.asking = nil
	}
	for _, r := range d.accesses.drain() {
		if r.group == g {
			e.endAccess(r, g.err)
		} else {
			d.accesses.push(r)
		}
	}
	e.letGo(p)
	if e.flush(p); p.out.backlog() {
		e.background.interrupt()
	}
}

// cut stops a direct link's card, so that no request need be held for it.
func (e *Engine) cut(p *peer) {
	if p == nil || p.direct.link == nil {
		return
	}
	p.broken = true
	e.open = slices.DeleteFunc(e.open, func(q *peer) bool { return q == p })
	p.direct.link.Abort()
	for group := range p.direct.granted {
		e.unshare(p, group)
	}
	e.settle(p)
	e.letGo(p)
}

// cutOff cuts the link to a lost rank, or every link if that is this rank.
func (e *Engine) cutOff(rank int) {
	if e.cut(e.peers[rank]); rank == e.opts.Rank {
		for _, p := range e.peers {
			e.cut(p)
		}
	}
	e.background.interrupt()
}

// letGo does what has waited for failed groups' requests to end, or a link to.
func (e *Engine) letGo(p *peer) {
	d := &p.direct
	for id, r := range d.targets {
		if p.broken && r.group.err != nil {
			delete(d.targets, id)
			e.finish(r, r.group.err)
		}
	}
	for g := range d.reached {
		if g.err != nil && !d.holds(g) {
			delete(d.reached, g)
			p.out.waiting.push(outgoing{header: g.header(frame.Quit, frame.Call{})})
		}
	}
	e.quieter.Broadcast()
}

func (d *direct) holds(g *Group) bool {
	for _, r := range d.targets {
		if r.group == g {
			return true
		}
	}
	return slices.ContainsFunc(d.loans, func(r *Request) bool { return r.group == g })
}

// Quiesce returns once no card uses a buffer of the group, which has failed. That
// takes a round trip, or at worst as long as it takes to lose the peer.
func (g *Group) Quiesce() { g.waitWhile(func(d *direct) bool { return d.holds(g) }) }

// waitWhile takes the mutex, and sleeps while busy is true of any member.
func (g *Group) waitWhile(busy func(*direct) bool) {
	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, rank := range g.members {
		for p := e.peers[rank]; p != nil && busy(&p.direct); {
			e.background.parked++
			e.handOver()
			e.quieter.Wait()
			e.unpark(1)
		}
	}
}
