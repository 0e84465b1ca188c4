package window

import (
	"context"
	"errors"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/p2p"
)

// No rank maps a part on a GPU. Its owner carries out all orders one at a time,
// its own too, which makes them atomic.

// awaitPart lets the program's kernels finish with this rank's part.
func (w *core) awaitPart(ctx context.Context) error {
	if err := w.group.AwaitStream(ctx, w.lent.GPU); err != nil {
		w.group.Revoke(err)
		return w.group.Err()
	}
	return nil
}

// involvesGPU reports whether an access to a part needs accessGPU.
func (w *core) involvesGPU(target int, buf *elem.Span) bool {
	return buf.GPU != nil || w.lent.GPU != nil && target == w.comm.Rank()
}

// accessGPU is a put, or a get, where the buffer or this rank's part is on a GPU.
func (w *core) accessGPU(ctx context.Context, target, at int, buf elem.Span, put, wait bool) error {
	if err := w.group.AwaitStream(ctx, buf.GPU); err != nil {
		return err
	}
	buf = elem.Span{Bytes: buf.Bytes, GPU: buf.GPU.Settled()}
	p := &w.parts[target]
	var place elem.Span
	switch {
	case p.remote == nil:
		place.Bytes = p.memory[at:][:len(buf.Bytes)]
	case target == w.comm.Rank():
		p.remote.flush(ctx, true)
		if w.group.Err() != nil {
			return w.group.Err()
		}
		place = elem.Span{Bytes: w.lent.Bytes[at:][:len(buf.Bytes)], GPU: w.lent.GPU}
	case put:
		return p.remote.putFromGPU(ctx, at, buf)
	default:
		return p.remote.getToGPU(ctx, at, buf, wait)
	}
	if put {
		return elem.Copy(place, buf)
	}
	return elem.Copy(buf, place)
}

func (r *remote) putFromGPU(ctx context.Context, at int, src elem.Span) error {
	return r.do(ctx, func() error {
		if err := r.add(ctx, &order{action: writeLong, at: uint64(at), size: uint64(len(src.Bytes))}); err != nil {
			return err
		}
		_, err := r.group.Do(ctx, r.takeBatch(), p2p.Transfer{Send: true, Member: r.rank, Tag: dataTag, Buf: src})
		return err
	})
}

func (r *remote) getToGPU(ctx context.Context, at int, dst elem.Span, wait bool) error {
	return r.do(ctx, func() error {
		if err := r.add(ctx, &order{action: read, at: uint64(at), size: uint64(len(dst.Bytes))}); err != nil {
			return err
		}
		if err := r.expect(ctx, dst); err != nil || !wait && len(r.awaited) < maxAwaited {
			return err
		}
		return r.await(ctx)
	})
}

// accumulateFromGPU brings src to the host, from where the part's owner or this
// processor's atomic instructions combine it, and applies it a piece at a time.
func (w *core) accumulateFromGPU(ctx context.Context, src elem.Span, apply func(at int, piece []byte) error) error {
	if err := w.group.AwaitStream(ctx, src.GPU); err != nil {
		return err
	}
	piece := make([]byte, min(len(src.Bytes), 1<<20))
	for at := 0; at < len(src.Bytes); at += len(piece) {
		piece = piece[:min(len(piece), len(src.Bytes)-at)]
		if err := src.GPU.Download(piece, src.Bytes[at:][:len(piece)]); err != nil {
			return err
		}
		if err := apply(at, piece); err != nil {
			return err
		}
	}
	return nil
}

var errGPU = errors.New("its GPU failed")

// executeOnGPU carries out one order on a part on a GPU.
func (t *target) executeOnGPU(origin int, o *order) (next p2p.Transfer, follow bool, err error) {
	place := t.memory[o.at:][:o.size]
	switch o.action {
	case write, merge:
		with := elem.Fold{Type: t.typ, Local: place, LocalFirst: true}
		if o.action == merge {
			with.Op = o.op
		}
		sink := t.gpu.Sink(place, with)
		sink.Commit(0, copy(sink.Room(len(o.operand)), o.operand)) // a batch is shorter than any Room
		return next, false, sink.Close()
	case writeLong:
		next = transfer(false, origin, dataTag, place)
	case read:
		next = transfer(true, origin, replyTag, place)
	default:
		element, twin := t.memory[o.at:][:t.typ.Size()], make([]byte, t.typ.Size())
		if err := t.gpu.Download(twin, element); err != nil {
			return next, false, err
		}
		u := t.updateOf(origin, o)
		t.guard.update(twin, &u)
		return transfer(true, origin, replyTag, u.found), true, t.gpu.Upload(element, twin)
	}
	next.Buf.GPU = t.gpu
	return next, true, nil
}
