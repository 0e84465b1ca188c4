package p2p

import (
	"bytes"
	"slices"

	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/messaging/layout"
)

// sender is the outgoing half of a peer.
type sender struct {
	credits int                 // eager bytes that the peer will still hold for us
	waiting queue[outgoing]     // not begun
	offered map[uint64]*Request // by ID, until the peer accepts

	leading []byte // a whole frame that leaves with the next one

	// The frame that is partly written, if unwritten is not 0.
	current   outgoing
	header    [frame.Block]byte
	pieces    [3][]byte // what is left of its header, payload and padding
	unwritten int
	packing   packing

	brief frame.Brief // sendShort's, which would otherwise escape to the heap
}

// outgoing is a frame that has yet to be written.
type outgoing struct {
	header frame.Header
	source *Request // of the payload, for Eager and Data
}

var padding [frame.Block]byte

func (s *sender) backlog() bool { return s.unwritten > 0 || len(s.waiting.items()) > 0 }

// cost returns the credit that an eager message takes. Even an empty one takes
// memory to remember.
func cost(size uint64) int { return int(size) + 256 }

// Reserve returns the Options.Reserve of a job that wants one. With the usual Window, all
// peers together can then make a rank hold about a gigabyte.
func Reserve(window int) int { return 15 * window }

// reserveFor returns how far the message that h announces may exceed its sender's credit.
func (e *Engine) reserveFor(h *frame.Header) int {
	if h.Size > maxShort || h.Call.Collective != frame.None {
		return 0
	}
	return e.opts.Reserve
}

func (g *Group) header(kind frame.Kind, call frame.Call) frame.Header {
	return frame.Header{Kind: kind, Group: g.id, Source: uint32(g.rank), Call: call}
}

// send starts r, which has its call.
func (g *Group) send(r *Request, to int, buf []byte) {
	e := g.engine
	p := g.peer(to)
	r.group, r.member, r.peer, r.buf, r.sending = g, to, p, buf, true
	h := g.header(frame.Eager, r.call)
	h.Size = uint64(r.size())
	if !r.mustOffer && !r.synchronous && (r.size() <= e.eagerLimit && cost(h.Size) <= p.out.credits+e.reserveFor(&h) || p.mayOverdraw(r)) {
		p.out.credits -= cost(h.Size)
		if !p.holdBack(&h, r) {
			p.post(outgoing{h, r})
		}
		return
	}
	e.lastID++
	h.Kind, h.ID, r.offer = frame.Offer, e.lastID, e.lastID
	p.out.offered[h.ID] = r
	p.post(outgoing{header: h})
}

// maxHeldBack is the longest payload whose copy costs far less than a system call.
const maxHeldBack = 1 << 10

// holdBack ends a short send that another follows, and lets both share one write to a
// socket. Otherwise it reports false.
func (p *peer) holdBack(h *frame.Header, r *Request) bool {
	s := &p.out
	if !r.followed || r.size() > maxHeldBack || r.staging != nil || !p.usable() || p.memory != nil || s.backlog() {
		return false
	}
	size, at := r.size(), len(s.leading)+frame.Block
	h.Length = uint32(size)
	h.Encode(&s.header)
	s.leading = slices.Grow(append(s.leading, s.header[:]...), size)[:at+size]
	layout.Copy(s.leading[at:], nil, r.buf, r.layout)
	s.leading = append(s.leading, padding[:frame.Padded(size)-size]...)
	r.finish(nil)
	return true
}

// onAccept starts the data of an offered message.
func (p *peer) onAccept(h *frame.Header) {
	r := p.out.offered[h.ID]
	if r == nil {
		return // its group has failed
	}
	delete(p.out.offered, h.ID)
	if h.Size == 0 {
		r.finish(nil)
		return
	}
	p.post(outgoing{frame.Header{Kind: frame.Data, ID: h.ID}, r})
}

// post queues a frame, and writes what it can at once.
func (p *peer) post(f outgoing) {
	p.out.waiting.push(f)
	if !p.connecting {
		p.connect()
	}
	p.flush()
	if p.out.backlog() || p.rank == p.engine.opts.Rank {
		p.engine.background.interrupt() // it is not watching for this
	}
}

// flush writes frames until the link is full, and reports whether it wrote any.
func (p *peer) flush() (moved bool) {
	s := &p.out
	moved = p.offloads.progress()
	for s.backlog() && p.usable() {
		if s.unwritten == 0 && !p.beginFrame() {
			break
		}
		n, err := p.conn.Write(s.pieces[:])
		if err != nil {
			p.disconnect(err)
			break
		}
		moved = moved || n > 0
		s.advance(n)
		if s.unwritten > 0 {
			break
		}
		if s.packing.busy() && p.packMore() {
			continue
		}
		if !s.endFrame() {
			break
		}
	}
	return moved
}

// beginFrame reports false if the next frame has no payload yet, or was given up.
func (p *peer) beginFrame() (ok bool) {
	s := &p.out
	var payload []byte
	length := 0
	if r := s.waiting.items()[0].source; r != nil {
		length = min(frame.MaxPayload, r.size()-r.moved)
		if payload, ok = p.payloadOf(r, length); !ok {
			return false
		}
	}
	s.current = s.waiting.remove(0)
	h := &s.current.header
	h.Length, h.Credits = uint32(length), uint32(p.in.repay())
	h.Encode(&s.header)
	padded := frame.Padded(len(payload))
	first := s.header[:]
	if len(s.leading) > 0 {
		first = append(s.leading, first...)
		s.leading = first[:0]
	}
	s.pieces = [3][]byte{first, payload, padding[:padded-len(payload)]}
	s.unwritten = len(first) + padded
	return true
}

// payloadOf returns the next n bytes of r, or as many as are packed at first.
func (p *peer) payloadOf(r *Request, n int) ([]byte, bool) {
	switch {
	case r.staging != nil:
		return r.staging.fetch(n)
	case r.layout != nil:
		return p.beginPacking(r, n), true
	}
	return r.buf[r.moved:][:n], true
}

func (s *sender) advance(n int) {
	s.unwritten -= n
	for i, piece := range s.pieces {
		k := min(n, len(piece))
		s.pieces[i], n = piece[k:], n-k
	}
}

// endFrame follows the last byte of a frame. It reports false in the middle of
// a long message, so that the caller gets a turn to read.
func (s *sender) endFrame() bool {
	f := s.current
	s.current.source, s.pieces = nil, [3][]byte{}
	r := f.source
	if r == nil {
		return true
	}
	r.moved += int(f.header.Length)
	if r.moved < r.size() {
		s.waiting.push(f) // behind the others, so that long messages take turns
		return false
	}
	r.finish(nil)
	return true
}

// abandonSends fails the sends of a failed group.
func (p *peer) abandonSends(g *Group) {
	s := &p.out
	if r := s.current.source; r != nil && r.group == g {
		// The frame must be completed for the sake of other groups, and with its
		// true bytes, since the peer may not know of the failure yet.
		s.pieces[1], s.current.source = bytes.Clone(s.pieces[1]), nil
		if s.packing.busy() {
			p.packRest(r)
		}
		r.finish(g.err)
	}
	for _, f := range s.waiting.drain() {
		if f.source == nil || f.source.group != g {
			s.waiting.push(f)
			continue
		}
		if f.header.Kind == frame.Eager {
			s.credits += cost(f.header.Size)
		}
		f.source.finish(g.err)
	}
	for id, r := range s.offered {
		if r.group == g {
			delete(s.offered, id)
			r.finish(g.err)
		}
	}
}
