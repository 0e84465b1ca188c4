package p2p

import (
	"cmp"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/link/rdmalink"
	"github.com/goclust/goclust/internal/messaging/frame"
)

// On the rdma link, cards read and write the callers' own buffers. Such a request
// cannot end at will, even if its group fails: to take memory from under a card
// would break the connection for every group. It is held until the card, or the
// peer's, is known to have let go, or else until the link is cut.

// rdmaOffload has the card move payloads in place. On other links it only refuses.
type rdmaOffload struct {
	peer    *peer
	link    rdmalink.Link // nil on other links
	stopped bool          // see cut

	// done is what link.Done told progress. Nothing else may ask: the link wakes its
	// caller once for each change, and the requests that this ends would be missed.
	done    uint64
	tickets map[*Request]uint64 // the card uses each buffer until done has reached this
	tidyDue bool                // it has let go of a failed group's buffer

	accesses queue[access]       // with bytes that the link has yet to take
	targets  map[uint64]*Request // by ID: receives to which the peer may write

	reached map[*Group]*remoteMemory  // what this rank has asked the peer to share
	granted map[uint64]rdmalink.Place // by group: what it shares with the peer
}

// access is an RDMA WRITE or READ of a request's whole buffer.
type access struct {
	*Request
	remote rdmalink.Place
	id     uint64 // of the message that it places, if it does
}

func (o *rdmaOffload) attach(conn link.Conn) link.Conn {
	card, ok := conn.(rdmalink.Link)
	if !ok {
		return conn
	}
	o.link, o.tickets, o.targets = card, make(map[*Request]uint64), make(map[uint64]*Request)
	o.peer.engine.offloading = true
	return zeroCopyConn{card, o}
}

// zeroCopyConn lends the card the payload of each frame that is written to it.
type zeroCopyConn struct {
	rdmalink.Link
	offload *rdmaOffload
}

func (c zeroCopyConn) Write(pieces [][]byte) (int, error) {
	r := c.offload.peer.out.current.source
	if r == nil || r.packs() { // a piece that was packed is overwritten by the next
		return c.Link.Write(pieces)
	}
	n, ticket, err := c.Lend(pieces)
	c.offload.noteTicket(r, ticket)
	return n, err
}

func (c zeroCopyConn) Close() error {
	c.offload.link = nil
	return c.Link.Close()
}

func (o *rdmaOffload) noteTicket(r *Request, ticket uint64) {
	if ticket != 0 {
		o.tickets[r] = max(o.tickets[r], ticket)
	}
}

func (o *rdmaOffload) release(r *Request) bool {
	if len(o.tickets) == 0 {
		return true
	}
	ticket, lent := o.tickets[r]
	if !lent {
		return true
	}
	if ticket > o.done {
		if !o.stopped || r.group.err == nil {
			return false
		}
		r.err = cmp.Or(r.err, r.group.err)
	}
	delete(o.tickets, r)
	o.tidyDue = o.tidyDue || r.group.err != nil
	return true
}

func (o *rdmaOffload) progress() bool {
	if o.link == nil {
		return false
	}
	started := o.startAccesses()
	o.done = o.link.Done()
	settled := o.peer.settle()
	if o.tidyDue {
		o.tidy()
	}
	return started || settled
}

func (o *rdmaOffload) startAccesses() (started bool) {
	for len(o.accesses.items()) > 0 && o.peer.usable() {
		a := o.accesses.items()[0]
		start := rdmalink.Link.Get
		if a.sending {
			start = rdmalink.Link.Put
		}
		n, ticket, err := start(o.link, a.remote.Plus(a.moved), a.buf[a.moved:])
		a.moved += n
		o.noteTicket(a.Request, ticket)
		if err != nil {
			o.peer.disconnect(err)
		}
		if n == 0 || err != nil {
			break
		}
		started = true
		o.accesses.remove(0)
		if a.moved < len(a.buf) {
			o.accesses.push(a) // long ones take turns
			break
		}
		o.endAccess(a, nil)
	}
	return started
}

func (o *rdmaOffload) endAccess(a access, err error) {
	if a.id != 0 {
		placed := frame.Header{Kind: frame.Placed, ID: a.id}
		if err == nil {
			placed.Size = uint64(len(a.buf))
		}
		o.peer.out.waiting.push(outgoing{header: placed})
	}
	a.finish(err)
}

func (o *rdmaOffload) handle(h frame.Header, _ []byte) (handled bool, err error) {
	switch h.Kind {
	case frame.Target:
		err = o.onTarget(&h)
	case frame.Placed:
		err = o.onPlaced(&h)
	case frame.Ask:
		o.onAsk(&h)
	case frame.Grant:
		o.onGrant(&h)
	case frame.Quit:
		o.unshare(h.Group)
	default:
		return false, nil
	}
	return true, err
}
