package p2p

import (
	"context"
	"fmt"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/layout"
)

// A GPU's buffer goes in the same frames as any other, each staged as the link
// comes to it, so the other end cannot tell. The mutex is held over the copy of
// one frame, as it is for the host's memory, but never over a caller's kernels:
// until the buffer's stream has caught up, its request is put off.

// gpuBuffer is the staging of a request whose buf lies on a GPU.
type gpuBuffer struct {
	request *Request
	device  elem.Device
	fold    elem.Fold
	source  elem.Source // see from
	sink    elem.Sink   // see to

	stopWaiting context.CancelFunc // set until the stream has caught up
	resume      func()             // what that has put off
	early       []byte             // an eager message that began meanwhile
}

// gpuBufferOf returns nil unless r's buffer lies on a GPU.
func gpuBufferOf(r *Request) *gpuBuffer {
	b, _ := r.staging.(*gpuBuffer)
	return b
}

func (g *Group) stage(r *Request, device elem.Device, fold elem.Fold) *gpuBuffer {
	b := &gpuBuffer{request: r, device: device, fold: fold}
	r.staging = b
	g.engine.offloading = true
	return b
}

// stageTransfer prepares r, before it starts, for a Transfer whose buffer is on a GPU.
func (g *Group) stageTransfer(r *Request, t *Transfer) {
	gpu := t.Buf.GPU
	b := g.stage(r, gpu.Device, elem.Fold{})
	if wait := gpu.Pending(gpu.Stream); wait != nil {
		b.awaitStream(g, wait)
	}
	r.mustOffer = t.Send && (b.streamBusy() || g.peer(t.Member).worthIPC(t.Buf.Size()))
}

// SendGPU is Send from a GPU whose stream has caught up.
func (c *Collective) SendGPU(to int, buf []byte, d elem.Device) {
	e := c.group.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if r := c.newRequest(); r != nil {
		c.group.stage(r, d, elem.Fold{})
		r.mustOffer = c.group.peer(to).worthIPC(len(buf))
		c.group.send(r, to, buf)
	}
}

// RecvGPU is Recv to a GPU whose stream has caught up.
func (c *Collective) RecvGPU(from int, buf []byte, d elem.Device, fold elem.Fold) {
	e := c.group.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if r := c.newRequest(); r != nil {
		c.group.stage(r, d, fold)
		r.limit = len(buf)
		c.group.receive(r, from, buf)
	}
}

func gpuFailed(err error) error { return fmt.Errorf("its GPU failed: %w", err) }

// span returns the bytes of the message, which may be fewer than a receive's view has.
func (b *gpuBuffer) span() elem.Span {
	r := b.request
	return elem.Span{Bytes: r.buf, Layout: r.layout}.Choose(layout.Selection{End: r.size()})
}

func (b *gpuBuffer) from() elem.Source {
	if b.source == nil {
		b.source = b.device.SourceOf(b.span())
	}
	return b.source
}

func (b *gpuBuffer) to() elem.Sink {
	switch {
	case b.sink != nil:
	case b.request.layout != nil:
		b.sink = b.device.SinkOf(b.span())
	default:
		b.sink = b.device.Sink(b.request.buf, b.fold)
	}
	return b.sink
}

// fetch revokes the group if the GPU fails, which takes the frame out of its queue.
func (b *gpuBuffer) fetch(n int) ([]byte, bool) {
	r := b.request
	if n == 0 {
		return nil, true
	}
	if !r.peer.offloads.release(r) {
		return nil, false // the link still reads the last piece, whose memory this reuses
	}
	payload, err := b.from().Fetch(r.moved, n)
	if err != nil {
		r.group.revokeFor(gpuFailed(err))
	}
	return payload, err == nil
}

func (b *gpuBuffer) room(n int) []byte {
	if b.early == nil && b.streamBusy() {
		b.early = make([]byte, b.request.size())
	}
	if b.early != nil {
		return b.early[b.request.moved:][:n]
	}
	return b.to().Room(n)
}

func (b *gpuBuffer) commit(n int) {
	if b.early == nil {
		b.sink.Commit(b.request.moved, n)
	}
}

func (b *gpuBuffer) close() error {
	if b.streamBusy() {
		b.stopWaiting()
	}
	for at := 0; at < len(b.early) && b.request.err == nil; {
		n := copy(b.to().Room(len(b.early)-at), b.early[at:])
		b.sink.Commit(at, n)
		at += n
	}
	if b.source != nil {
		b.source.Close()
	}
	if b.sink != nil {
		if err := b.sink.Close(); err != nil {
			return fmt.Errorf("the GPU failed: %w", err)
		}
	}
	return nil
}
