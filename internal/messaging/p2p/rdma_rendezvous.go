package p2p

import (
	"fmt"

	"github.com/goclust/goclust/internal/link/rdmalink"
	"github.com/goclust/goclust/internal/messaging/frame"
)

// placeFrom is the least that is worth a registration of its own.
const placeFrom = 32 << 10

// inPlace reports whether r's message is all of buf, where a card can reach it.
func (r *Request) inPlace() bool { return r.staging == nil && r.layout == nil }

// accept asks for the message to be written straight to r's buffer.
func (o *rdmaOffload) accept(r *Request, id uint64) bool {
	if o.link == nil || !o.peer.usable() || len(r.buf) < placeFrom || r.fold.Kernel != nil || !r.inPlace() {
		return false
	}
	place, ok := o.link.Expose(r.buf)
	if !ok {
		return false
	}
	o.targets[id] = r
	o.peer.post(outgoing{header: withPlace(frame.Header{Kind: frame.Target, ID: id, Size: uint64(len(r.buf))}, place)})
	return true
}

func withPlace(h frame.Header, place rdmalink.Place) frame.Header {
	h.Call.Count, h.Call.Digest = place.Address, place.Key
	return h
}

func placeIn(h *frame.Header) rdmalink.Place {
	return rdmalink.Place{Address: h.Call.Count, Key: h.Call.Digest}
}

// onTarget starts to place a message. Whatever happens, the peer gets one Placed.
func (o *rdmaOffload) onTarget(h *frame.Header) error {
	p := o.peer
	r := p.out.offered[h.ID]
	nothingPlaced := outgoing{header: frame.Header{Kind: frame.Placed, ID: h.ID}}
	switch {
	case r == nil: // its group has failed
		p.post(nothingPlaced)
	case o.link == nil || h.Size != uint64(r.size()) || h.Size == 0:
		return fmt.Errorf("a place for %d bytes that no message here fits", h.Size)
	case !r.inPlace(): // the card cannot reach it, so it goes in Data frames
		p.post(nothingPlaced)
		return p.onControl(&frame.Header{Kind: frame.Accept, ID: h.ID, Size: h.Size}, nil)
	default:
		delete(p.out.offered, h.ID)
		o.accesses.push(access{r, placeIn(h), h.ID})
		p.flush()
	}
	return nil
}

func (o *rdmaOffload) onPlaced(h *frame.Header) error {
	r := o.targets[h.ID]
	if r == nil || h.Size != 0 && h.Size != uint64(len(r.buf)) {
		return fmt.Errorf("%d bytes placed where none were due", h.Size)
	}
	delete(o.targets, h.ID)
	switch {
	case r.group.err != nil:
		r.finish(r.group.err)
		o.tidy()
	case h.Size == 0:
		o.peer.in.accepted[h.ID] = r // Data frames follow, or the news of a failure
	default:
		r.finish(nil)
	}
	return nil
}
