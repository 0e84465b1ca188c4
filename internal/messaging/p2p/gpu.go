package p2p

import "github.com/goclust/goclust/internal/messaging/frame"

// gpuOffload asks for and sends the offered messages whose buffers lie on a GPU.
type gpuOffload struct {
	peer  *peer
	lent  map[uint64]func() // by ID, to end loans of a GPU's memory
	noIPC bool              // the peer's GPU memory has proved out of reach
}

// accept asks for the rest of the message, once there is a place for it.
func (o *gpuOffload) accept(r *Request, id uint64) bool {
	p, b := o.peer, gpuBufferOf(r)
	if b == nil {
		return false
	}
	p.in.accepted[id] = r
	if b.streamBusy() {
		b.resume = func() { o.accept(r, id) }
		return true
	}
	h := frame.Header{Kind: frame.Accept, ID: id, Size: uint64(r.size() - r.moved)}
	if p.worthIPC(r.size()) && !o.noIPC {
		h.Call.Digest = wantsLoan
	}
	p.post(outgoing{header: h})
	return true
}

func (o *gpuOffload) handle(h frame.Header, payload []byte) (bool, error) {
	switch h.Kind {
	case frame.Accept:
		return o.onAccept(h), nil
	case frame.Lent:
		o.onLent(h.ID, payload)
		return true, nil
	}
	return false, nil
}

// onAccept takes an Accept of some bytes from a GPU, which are the last of their message.
func (o *gpuOffload) onAccept(h frame.Header) bool {
	o.endLoan(h.ID)
	p := o.peer
	r := p.out.offered[h.ID]
	if r == nil || h.Size == 0 || gpuBufferOf(r) == nil {
		return false
	}
	if b := gpuBufferOf(r); b.streamBusy() {
		b.resume = func() { _ = p.onControl(new(h), nil) } // an Accept cannot fail
		return true
	}
	r.moved = r.size() - int(min(h.Size, uint64(r.size())))
	return h.Call.Digest == wantsLoan && o.lend(r, h.ID)
}

// release keeps a receive whose message came before its stream had caught up.
func (o *gpuOffload) release(r *Request) bool {
	b := gpuBufferOf(r)
	if b == nil || b.early == nil || !b.streamBusy() || r.err != nil {
		return true
	}
	r.err = r.group.err
	return r.err != nil
}

func (o *gpuOffload) progress() bool { return false } // each stream is awaited by a goroutine

func (o *gpuOffload) abandon() { o.peer.settle() }
