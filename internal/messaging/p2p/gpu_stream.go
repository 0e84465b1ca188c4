package p2p

import (
	"cmp"
	"context"
	"fmt"

	"github.com/goclust/goclust/internal/messaging/elem"
)

func (b *gpuBuffer) streamBusy() bool { return b.stopWaiting != nil }

// awaitStream has the request go on once wait has returned.
func (b *gpuBuffer) awaitStream(g *Group, wait func(context.Context) error) {
	var ctx context.Context
	ctx, b.stopWaiting = context.WithCancel(context.Background())
	go func() {
		err := wait(ctx)
		g.engine.mu.Lock()
		defer g.engine.mu.Unlock()
		switch {
		case ctx.Err() != nil: // the request is over, and may have been reused
		case err != nil:
			g.revokeFor(gpuFailed(err))
		default:
			b.onStreamIdle()
		}
	}()
}

func (b *gpuBuffer) onStreamIdle() {
	b.stopWaiting()
	b.stopWaiting = nil
	switch r := b.request; {
	case b.resume != nil:
		b.resume()
	case r.sending:
		b.detach()
	case r.held:
		r.peer.settle()
	}
}

// mostDetached bounds the copies that detach keeps for one peer.
const mostDetached = 64

// detach lets a short send end before it is received, as it would have, had its
// stream been idle. Otherwise a program could deadlock by its GPU's timing.
func (b *gpuBuffer) detach() {
	r := b.request
	offered := r.peer.out.offered
	if r.synchronous || r.size() >= ipcFrom || r.size() > r.group.engine.eagerLimit || len(offered) > mostDetached {
		return
	}
	copied := &Request{group: r.group, call: r.call, member: r.member, peer: r.peer, sending: true, buf: make([]byte, r.size())}
	if err := b.device.Pack(copied.buf, b.span(), 0); err != nil {
		r.group.revokeFor(gpuFailed(err))
		return
	}
	offered[r.offer] = copied
	r.finish(nil)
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
