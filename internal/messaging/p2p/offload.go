package p2p

import (
	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/messaging/frame"
)

// An offload lets other hardware than a core move the payloads to and from one
// peer: a GPU (gpu*.go), or a network card (rdma*.go). Matching, credit and the
// order of frames are the same with or without one.
type offload interface {
	// accept asks in its own way for the offered message that r has matched, or
	// reports false.
	accept(r *Request, id uint64) bool
	// handle acts on a whole frame, or reports that it is for another.
	handle(h frame.Header, payload []byte) (handled bool, err error)
	// release lets go of r's memory, or reports that the hardware is still at it.
	// Once that may have changed, the offload calls peer.settle.
	release(r *Request) bool
	// progress does what needs no frame, and reports whether there was any.
	progress() bool
	// abandon follows the failure of a group, a connection or a rank.
	abandon()
}

// staging stands in for a buffer that a core cannot touch, from Request.moved on.
type staging interface {
	// fetch returns the next n bytes, or false if the frame for them cannot begin.
	fetch(n int) ([]byte, bool)
	// room returns memory for at most the next n bytes. A commit must follow.
	room(n int) []byte
	commit(n int)
	// close follows the last of these, and returns their first failure.
	close() error
}

// offloads are those of one peer. Asking them costs a short message a tenth of its
// time, so requests pass them by until Engine.offloading is set.
type offloads struct {
	engine *Engine
	all    [2]offload
}

func newOffloads(p *peer) offloads {
	return offloads{p.engine, [2]offload{&gpuOffload{peer: p}, &rdmaOffload{peer: p}}}
}

func (s *offloads) gpu() *gpuOffload { return s.all[0].(*gpuOffload) }

func (s *offloads) rdma() *rdmaOffload { return s.all[1].(*rdmaOffload) }

// attach returns the Conn to use in place of conn.
func (s *offloads) attach(conn link.Conn) link.Conn { return s.rdma().attach(conn) }

func (s *offloads) accept(r *Request, id uint64) bool {
	return s.engine.offloading && (s.all[0].accept(r, id) || s.all[1].accept(r, id))
}

func (s *offloads) handle(h *frame.Header, payload []byte) (handled bool, err error) {
	if !s.engine.offloading && h.Kind == frame.Accept {
		return false, nil
	}
	for _, o := range s.all {
		if handled, err = o.handle(*h, payload); handled {
			break
		}
	}
	return handled, err
}

func (s *offloads) release(r *Request) bool { return !s.engine.offloading || s.releaseAll(r) }

func (s *offloads) releaseAll(r *Request) bool { return s.all[0].release(r) && s.all[1].release(r) }

func (s *offloads) progress() bool { return s.engine.offloading && s.progressAll() }

func (s *offloads) progressAll() (moved bool) {
	for _, o := range s.all {
		moved = o.progress() || moved
	}
	return moved
}

func (s *offloads) abandon() {
	for _, o := range s.all {
		o.abandon()
	}
}
