package p2p

import (
	"cmp"
	"context"
	"fmt"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
)

// A GPU's buffer goes in the same frames as any other, each staged as the link
// comes to it, so the other end cannot tell. The mutex is held over the copy of
// one frame, as it is for the host's memory, but never over a caller's kernels:
// until the buffer's stream has caught up, its request is held.

// staged is the part of a Request whose buf lies on a GPU.
type staged struct {
	elem.Device
	fold   elem.Fold
	source elem.Source
	sink   elem.Sink

	stop   context.CancelFunc // set while the request is held
	resume func()             // what that has put off
	early  []byte             // an eager message that came meanwhile
	offer  uint64             // the ID of a send
}

func (s *staged) held() bool { return s.stop != nil }

// stage prepares a request, before it starts, for a buffer on a GPU.
func (g *Group) stage(r *Request, gpu *elem.GPU) {
	s := &staged{Device: gpu.Device}
	r.gpu = s
	wait := gpu.Pending(gpu.Stream)
	if wait == nil {
		return
	}
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	go func() {
		err := wait(ctx)
		g.engine.mu.Lock()
		defer g.engine.mu.Unlock()
		switch {
		case ctx.Err() != nil: // r is over, and may have been reused
		case err != nil:
			g.revokeFor(gpuFailed(err))
		default:
			g.engine.release(r)
		}
	}()
}

func gpuFailed(err error) error { return fmt.Errorf("its GPU failed: %w", err) }

func (e *Engine) release(r *Request) {
	s := r.gpu
	s.stop()
	s.stop = nil
	switch {
	case s.resume != nil:
		s.resume()
	case r.sending:
		e.detach(r)
	}
}

// mostDetached bounds the copies that detach keeps for one peer.
const mostDetached = 64

// detach lets a short send end before it is received, as it would have, had its
// stream been idle. Otherwise a program could deadlock by its GPU's timing.
func (e *Engine) detach(r *Request) {
	offered := r.peer.out.offered
	if len(r.buf) >= lendFrom || len(r.buf) > e.eagerLimit || len(offered) > mostDetached {
		return
	}
	stand := &Request{group: r.group, call: r.call, member: r.member, peer: r.peer, sending: true, buf: make([]byte, len(r.buf))}
	if err := r.gpu.Download(stand.buf, r.buf); err != nil {
		r.group.revokeFor(gpuFailed(err))
		return
	}
	offered[r.gpu.offer] = stand
	e.finish(r, nil)
}

// mustOffer reports whether a send from a GPU cannot go in an Eager frame. It
// takes the ID that the Offer will have.
func (e *Engine) mustOffer(r *Request) bool {
	r.gpu.offer = e.lastID + 1
	return r.gpu.held() || e.mayLend(r)
}

func (r *Request) gpuSource() elem.Source {
	if r.gpu.source == nil {
		r.gpu.source = r.gpu.Source(r.buf)
	}
	return r.gpu.source
}

func (r *Request) gpuSink() elem.Sink {
	if r.gpu.sink == nil {
		r.gpu.sink = r.gpu.Sink(r.buf, r.gpu.fold)
	}
	return r.gpu.sink
}

// fetch returns the payload of a send's next frame. If the GPU fails, it revokes the
// group, which takes the frame out of its queue.
func (r *Request) fetch() (payload []byte, ok bool) {
	if r.moved == len(r.buf) {
		return nil, true
	}
	if r.inUse() {
		return nil, false // a network card still reads the last one, whose memory this reuses
	}
	payload, err := r.gpuSource().Fetch(r.moved, min(frame.MaxPayload, len(r.buf)-r.moved))
	if err != nil {
		r.group.revokeFor(gpuFailed(err))
	}
	return payload, err == nil
}

// onAcceptFromGPU follows an Accept of some bytes, which are the last of r.
func (e *Engine) onAcceptFromGPU(p *peer, r *Request, h frame.Header) {
	if r.gpu.held() {
		p.out.offered[h.ID] = r
		r.gpu.resume = func() { e.onAccept(p, &h) }
		return
	}
	r.moved = len(r.buf) - int(min(h.Size, uint64(len(r.buf))))
	if h.Call.Digest != wantsLoan || !e.lend(p, r, h.ID) {
		e.post(p, outgoing{frame.Header{Kind: frame.Data, ID: h.ID}, r})
	}
}

// acceptToGPU asks for the rest of an offered message, once there is a place for it.
func (e *Engine) acceptToGPU(p *peer, r *Request, id uint64) {
	p.in.accepted[id] = r
	if r.gpu.held() {
		r.gpu.resume = func() { e.acceptToGPU(p, r, id) }
		return
	}
	h := frame.Header{Kind: frame.Accept, ID: id, Size: uint64(len(r.buf) - r.moved)}
	if e.mayLend(r) && !p.in.apart {
		h.Call.Digest = wantsLoan
	}
	e.post(p, outgoing{header: h})
}

// readToGPU has the link fill pinned memory.
func (p *peer) readToGPU(r *Request) (bool, error) {
	sink := r.gpuSink()
	n, err := p.conn.Read(sink.Room(p.in.left &^ (frame.Block - 1)))
	sink.Commit(r.moved, n)
	r.moved += n
	p.in.left -= n
	return n > 0, err
}

// mayRead reports whether readToGPU can take the next bytes.
func (s *staged) mayRead() bool { return !s.held() && s.early == nil }

func (r *Request) deliverToGPU(arrived []byte) {
	if s := r.gpu; !s.mayRead() && len(arrived) > 0 {
		s.early = append(s.early, arrived...)
	} else {
		r.commit(r.moved, arrived)
	}
	r.moved += len(arrived)
}

func (r *Request) commit(at int, arrived []byte) {
	for len(arrived) > 0 {
		sink := r.gpuSink()
		n := copy(sink.Room(len(arrived)), arrived)
		sink.Commit(at, n)
		at, arrived = at+n, arrived[n:]
	}
}

// unstage ends the GPU's part in a request. It reports false if the request must
// wait for its stream first.
func (e *Engine) unstage(r *Request, err error) bool {
	s := r.gpu
	if err == nil && s.early != nil {
		if s.held() {
			// It waits where a failure of its group finds it, under an ID that no sender has.
			e.lastID++
			id, accepted := e.lastID|1<<63, r.peer.in.accepted
			accepted[id] = r
			s.resume = func() {
				delete(accepted, id)
				e.finish(r, nil)
			}
			return false
		}
		r.commit(0, s.early)
	}
	if s.held() {
		s.stop()
	}
	if s.source != nil {
		s.source.Close()
	}
	if s.sink != nil {
		if failure := s.sink.Close(); failure != nil {
			r.err = cmp.Or(r.err, err, fmt.Errorf("the GPU failed: %w", failure))
		}
	}
	r.gpu = nil
	return true
}

// SendGPU is Send from a GPU whose stream has caught up.
func (c *Collective) SendGPU(to int, buf []byte, d elem.Device) {
	e := c.group.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if r := c.newRequest(); r != nil {
		r.gpu = &staged{Device: d}
		c.group.send(r, to, buf)
	}
}

// RecvGPU is Recv to a GPU whose stream has caught up.
func (c *Collective) RecvGPU(from int, buf []byte, d elem.Device, fold elem.Fold) {
	e := c.group.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if r := c.newRequest(); r != nil {
		r.gpu, r.limit = &staged{Device: d, fold: fold}, len(buf)
		c.group.receive(r, from, buf)
	}
}

// AwaitStream waits for the stream of a buffer, unless the group fails first.
// gpu may be nil. It does not expect the mutex.
func (g *Group) AwaitStream(ctx context.Context, gpu *elem.GPU) error {
	if gpu == nil {
		return nil
	}
	wait := gpu.Pending(gpu.Stream)
	if wait == nil {
		return nil
	}
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		select {
		case <-g.failed:
			stop()
		case <-waiting.Done():
		}
	}()
	switch err := wait(waiting); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("its wait for its GPU's stream was interrupted: %w", Ended(ctx))
	default:
		return cmp.Or(g.Err(), gpuFailed(err))
	}
}
