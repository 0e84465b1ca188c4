package p2p

import (
	"github.com/goclust/goclust/internal/messaging/cacheline"
	"github.com/goclust/goclust/internal/messaging/frame"
)

// A message from a view goes in the same frames as any other. Each is packed a piece
// at a time as the link takes it, so the receiver unpacks one piece while the sender
// packs the next. The receiver unpacks straight from the link's memory.

const (
	// ringPiece is packed straight into a ring.
	ringPiece = 4 << 10

	// linkPiece is worth a system call, and stays in the cache until that has read it.
	linkPiece = 256 << 10
)

// packing is the state of a frame whose payload is being packed.
type packing struct {
	at, end int      // what is yet to be, in the message
	buffer  *message // from the Engine's pool, until the frame has left
}

func (k *packing) busy() bool { return k.end > 0 }

// beginPacking starts on a frame with the next n bytes of r, and returns those that
// are to be written with its header.
func (p *peer) beginPacking(r *Request, n int) []byte {
	p.out.packing = packing{at: r.moved, end: r.moved + n}
	if p.ring != nil {
		return nil
	}
	return p.packPiece(r, linkPiece)
}

func (p *peer) packPiece(r *Request, most int) []byte {
	k := &p.out.packing
	n := min(most, k.end-k.at)
	if k.buffer == nil {
		k.buffer = p.engine.spareMessages.get(n) // no later piece is longer
	}
	piece := k.buffer.data[:n]
	r.layout.Pack(piece, r.buf, k.at)
	k.at += n
	return piece
}

// packMore follows the writing of all that was packed, and reports whether the
// frame has more to write.
func (p *peer) packMore() bool {
	s, most := &p.out, linkPiece
	r, k := s.current.source, &s.packing
	if p.ring != nil {
		p.packIntoRing(r)
		most = ringPiece
	}
	if k.at == k.end {
		p.endPacking()
		return false
	}
	s.follow(p.packPiece(r, most))
	return true
}

// packIntoRing stops where the ring is full, or wraps.
func (p *peer) packIntoRing(r *Request) {
	for k := &p.out.packing; k.at < k.end; {
		n := min(ringPiece, k.end-k.at)
		room := p.ring.Reserve(frame.Padded(n))
		if room == nil {
			return
		}
		cacheline.Claim(room) // or each line would wait for the core that read it last
		r.layout.Pack(room[:n], r.buf, k.at)
		p.ring.Commit(len(room), nil)
		k.at += n
	}
}

// follow has more of the payload written after what is left of it. Only the last
// piece has padding.
func (s *sender) follow(piece []byte) {
	padded := frame.Padded(len(piece))
	if len(s.pieces[1]) > 0 {
		s.pieces[1] = append(s.pieces[1], piece...)
	} else {
		s.pieces[1] = piece
	}
	s.pieces[2] = padding[:padded-len(piece)]
	s.unwritten += padded
}

// packRest frees the frame of r's buffer. Its pieces must be the sender's own.
func (p *peer) packRest(r *Request) {
	if k := &p.out.packing; k.at < k.end {
		rest := make([]byte, k.end-k.at)
		r.layout.Pack(rest, r.buf, k.at)
		p.out.follow(rest)
	}
	p.endPacking()
}

func (p *peer) endPacking() {
	if buffer := p.out.packing.buffer; buffer != nil {
		p.engine.spareMessages.put(buffer)
	}
	p.out.packing = packing{}
}
