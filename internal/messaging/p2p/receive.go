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

	// The payload that is arriving goes to request, or is held in early. With
	// neither, it is dropped.
	left    int
	request *Request
	early   *message
	id      uint64
}

func (in *receiver) repay() int {
	owed := min(in.owed, frame.MaxCredits)
	in.allowed, in.owed = in.allowed+owed, in.owed-owed
	return owed
}

// free notes that an eager message no longer takes memory here. The credit
// rides on the next frame to the peer, or on its own if much has gathered.
func (p *peer) free(h *frame.Header) {
	if h.Kind == frame.Eager {
		p.freeEager(h.Size)
	}
}

func (p *peer) freeEager(size uint64) {
	p.in.owed += cost(size)
	if e := p.engine; p.in.owed >= e.opts.Window/2 && len(p.out.waiting.items()) == 0 && !e.closed {
		p.post(outgoing{header: frame.Header{Kind: frame.Credit}})
	}
}

// readsPerTurn keeps one busy peer from starving the others.
const readsPerTurn = 16

// drain reads what has arrived, and reports whether anything had. It stops
// after a complete receive: the next message is better left in the link until
// its own receive is posted, which saves copying it.
func (p *peer) drain() (moved bool) {
	in := &p.in
	for range readsPerTurn {
		if !p.usable() {
			break
		}
		read := (*peer).readHeader
		if in.left > 0 {
			read = (*peer).readPayload
		}
		ok, err := read(p)
		if err != nil {
			p.disconnect(err)
		}
		if !ok {
			break
		}
		moved = true
		if in.left == 0 && p.endPayload() {
			break
		}
	}
	return moved
}

func (p *peer) readHeader() (bool, error) {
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
	switch {
	case isEnvelope(h.Kind):
		err = p.onEnvelope(&h)
	case h.Kind == frame.Data:
		err = p.in.onData(&h)
	case h.Length > 0: // endPayload hands it on
		p.in.early = &message{header: h, peer: p, data: make([]byte, h.Length)}
	default:
		err = p.onControl(&h, nil)
	}
	return err == nil, err
}

func isEnvelope(kind frame.Kind) bool {
	return kind == frame.Eager || kind == frame.Offer || kind == frame.Probe
}

// onControl handles a whole frame that is neither an envelope nor Data.
func (p *peer) onControl(h *frame.Header, payload []byte) error {
	handled, err := p.offloads.handle(h, payload)
	if !handled && h.Kind == frame.Accept {
		p.onAccept(h)
	}
	return err
}

// onEnvelope handles a frame that is addressed to a group.
func (p *peer) onEnvelope(h *frame.Header) error {
	if h.Kind == frame.Eager {
		p.in.allowed -= cost(h.Size)
		if p.in.allowed < -p.engine.overdraft(&h.Call)-p.engine.reserveFor(h) {
			return errors.New("message beyond the sender's credit")
		}
	}
	g := p.engine.group(h.Group)
	if g != nil && (int(h.Source) >= len(g.members) || g.members[h.Source] != p.rank) {
		return fmt.Errorf("frame that claims to be from member %d", h.Source)
	}
	if g != nil && g.err == nil && h.Call.Collective != frame.None {
		g.collective.compare(h)
	}
	switch {
	case g == nil || g.err != nil:
		p.free(h)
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
	if want := min(r.size()-r.moved, frame.MaxPayload); int(h.Length) != want {
		return fmt.Errorf("frame of %d bytes where %d were due", h.Length, want)
	}
	delete(in.accepted, h.ID)
	in.request, in.id = r, h.ID
	return nil
}

// directRead is the length from which a read straight into the buffer beats
// one that also fetches the padding and the next header.
const directRead = 16 << 10

func (p *peer) readPayload() (bool, error) {
	in := &p.in
	r, m := in.request, in.early
	if in.left >= directRead {
		blocks := in.left &^ (frame.Block - 1)
		switch {
		case r != nil && r.fold.Kernel == nil && !r.packs():
			n, err := p.conn.Read(r.room(blocks))
			r.commit(n)
			in.left -= n
			return n > 0, err
		case r == nil && m != nil:
			n, err := p.conn.Read(m.data[m.moved:][:blocks])
			m.moved += n
			in.left -= n
			return n > 0, err
		}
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

// deliver takes the next bytes of a receive's message.
func (r *Request) deliver(arrived []byte) {
	if r.fold.Kernel != nil {
		r.fold.Apply(r.buf, r.moved, arrived)
		r.moved += len(arrived)
		return
	}
	if r.packs() {
		r.layout.Unpack(r.buf, r.moved, arrived)
		r.moved += len(arrived)
		return
	}
	for len(arrived) > 0 {
		n := copy(r.room(len(arrived)), arrived)
		r.commit(n)
		arrived = arrived[n:]
	}
}

// room returns memory for at most the next n bytes. A commit must follow.
func (r *Request) room(n int) []byte {
	if r.staging != nil {
		return r.staging.room(n)
	}
	return r.buf[r.moved:][:n]
}

func (r *Request) commit(n int) {
	if r.staging != nil {
		r.staging.commit(n)
	}
	r.moved += n
}

// endPayload follows the last byte of a frame, and reports whether that
// completed a receive.
func (p *peer) endPayload() bool {
	in := &p.in
	r, m := in.request, in.early
	in.request, in.early = nil, nil
	switch {
	case m != nil && !isEnvelope(m.header.Kind):
		if err := p.onControl(&m.header, m.data); err != nil {
			p.disconnect(err)
		}
		return false
	case r == nil:
		return false
	case r.moved < r.size():
		in.accepted[in.id] = r
		return false
	}
	r.finish(nil)
	return true
}

// abandonReceives fails the matched receives of a failed group.
func (p *peer) abandonReceives(g *Group) {
	in := &p.in
	if r := in.request; r != nil && r.group == g {
		in.request = nil
		r.finish(g.err)
	}
	for id, r := range in.accepted {
		if r.group == g {
			delete(in.accepted, id)
			r.finish(g.err)
		}
	}
}
