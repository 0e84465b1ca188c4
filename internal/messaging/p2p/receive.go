package p2p

import (
	"errors"
	"fmt"

	"github.com/goclust/goclust/internal/messaging/frame"
)

// receiver is the incoming half of a peer.
type receiver struct {
	allowed  int                 // eager bytes that the peer may still send
	owed     int                 // credit freed here that the peer has not heard of
	accepted map[uint64]*Request // by ID, between the frames of their data
	apart    bool                // its GPU's memory has proved out of reach

	// The payload that is arriving goes to request, or is held in early. With
	// neither, it is dropped.
	left    int
	request *Request
	early   *message
	id      uint64
}

func (in *receiver) repay() int {
	owed := in.owed
	in.allowed, in.owed = in.allowed+owed, 0
	return owed
}

// free notes that an eager message no longer takes memory here. The credit
// rides on the next frame to the peer, or on its own if much has gathered.
func (e *Engine) free(p *peer, h *frame.Header) {
	if h.Kind != frame.Eager {
		return
	}
	p.in.owed += cost(h.Size)
	if p.in.owed >= e.opts.Window/2 && len(p.out.waiting.items()) == 0 && !e.closed {
		e.post(p, outgoing{header: frame.Header{Kind: frame.Credit}})
	}
}

// readsPerTurn keeps one busy peer from starving the others.
const readsPerTurn = 16

// drain reads what has arrived, and reports whether anything had. It stops
// after a complete receive: the next message is better left in the link until
// its own receive is posted, which saves copying it.
func (e *Engine) drain(p *peer) (moved bool) {
	in := &p.in
	for range readsPerTurn {
		if !p.usable() {
			break
		}
		read := e.readHeader
		if in.left > 0 {
			read = e.readPayload
		}
		ok, err := read(p)
		if err != nil {
			e.sever(p, err)
		}
		if !ok {
			break
		}
		moved = true
		if in.left == 0 && e.endPayload(in) {
			break
		}
	}
	return moved
}

func (e *Engine) readHeader(p *peer) (bool, error) {
	arrived, err := p.conn.Peek(frame.Block)
	if len(arrived) == 0 {
		return false, err
	}
	var h frame.Header
	if err := h.Decode((*[frame.Block]byte)(arrived)); err != nil {
		return false, err
	}
	p.conn.Discard(frame.Block)
	p.out.credits += int(h.Credits)
	p.in.left = int(h.Length)
	switch h.Kind {
	case frame.Eager, frame.Offer, frame.Probe:
		err = e.onEnvelope(p, &h)
	case frame.Lent:
		p.in.early = &message{header: h, peer: p, data: make([]byte, h.Length)}
	case frame.Accept:
		e.onAccept(p, &h)
	case frame.Data:
		err = p.in.onData(&h)
	default:
		err = e.onDirect(p, &h)
	}
	return err == nil, err
}

// onEnvelope handles a frame that is addressed to a group.
func (e *Engine) onEnvelope(p *peer, h *frame.Header) error {
	if h.Kind == frame.Eager {
		if p.in.allowed -= cost(h.Size); p.in.allowed < 0 {
			return errors.New("message beyond the sender's credit")
		}
	}
	g := e.groups[h.Group]
	if g != nil && (int(h.Source) >= len(g.members) || g.members[h.Source] != p.rank) {
		return fmt.Errorf("frame that claims to be from member %d", h.Source)
	}
	if g != nil && g.err == nil && h.Call.Collective != frame.None {
		g.collective.compare(h)
	}
	switch {
	case g == nil || g.err != nil:
		e.free(p, h)
	case h.Kind != frame.Probe:
		g.arrive(p, h)
	}
	return nil
}

func (in *receiver) onData(h *frame.Header) error {
	r := in.accepted[h.ID]
	if r == nil {
		return nil // its group has failed
	}
	if want := min(len(r.buf)-r.moved, frame.MaxPayload); int(h.Length) != want {
		return fmt.Errorf("frame of %d bytes where %d were due", h.Length, want)
	}
	delete(in.accepted, h.ID)
	in.request, in.id = r, h.ID
	return nil
}

// directRead is the length from which a read straight into the buffer beats
// one that also fetches the padding and the next header.
const directRead = 16 << 10

func (e *Engine) readPayload(p *peer) (bool, error) {
	in := &p.in
	r, m := in.request, in.early
	var place []byte
	var moved *int
	switch {
	case r != nil && r.gpu != nil:
		if in.left >= directRead && r.gpu.mayRead() {
			return p.readToGPU(r)
		}
	case r != nil:
		place, moved = r.buf, &r.moved
	case m != nil:
		place, moved = m.data, &m.moved
	}
	if place != nil && in.left >= directRead && (r == nil || r.fold.Kernel == nil) {
		n, err := p.conn.Read(place[*moved:][:in.left&^(frame.Block-1)])
		*moved += n
		in.left -= n
		return n > 0, err
	}
	arrived, err := p.conn.Peek(frame.Padded(in.left))
	arrived = arrived[:min(len(arrived), in.left)]
	switch {
	case r != nil:
		r.deliver(arrived)
	case m != nil:
		m.moved += copy(m.data[m.moved:], arrived)
	}
	p.conn.Discard(frame.Padded(len(arrived)))
	in.left -= len(arrived)
	return len(arrived) > 0, err
}

// endPayload follows the last byte of a frame, and reports whether that
// completed a receive.
func (e *Engine) endPayload(in *receiver) bool {
	r, m := in.request, in.early
	in.request, in.early = nil, nil
	switch {
	case m != nil && m.header.Kind == frame.Lent:
		e.onLent(m)
		return false
	case r == nil:
		return false
	case r.moved < len(r.buf):
		in.accepted[in.id] = r
		return false
	}
	e.finish(r, nil)
	return true
}

// abandonReceives fails the matched receives of a failed group.
func (e *Engine) abandonReceives(p *peer, g *Group) {
	in := &p.in
	if r := in.request; r != nil && r.group == g {
		in.request = nil
		e.finish(r, g.err)
	}
	for id, r := range in.accepted {
		if r.group == g {
			delete(in.accepted, id)
			e.finish(r, g.err)
		}
	}
}
