package window

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/p2p"
)

// maxAwaited bounds the answers that one rank may owe another.
const maxAwaited = 256

// remote reaches one rank's part through messages. Short writes gather in a
// batch, which leaves when it is full or with the next order that needs an
// answer. So many writes and a Flush cost one round trip.
type remote struct {
	group *p2p.Group
	rank  int
	idle  atomic.Bool // all orders are known to have taken effect

	turn       chan struct{} // a lock that a context can give up on; guards the rest
	batch      []byte
	unanswered bool           // there are orders since the last that asked for an answer
	awaited    []*p2p.Request // the receives of answers
	elements   []byte         // the operands of an update, and its answer
	rdmaState
}

func newRemote(group *p2p.Group, rank int, rdma bool) *remote {
	r := &remote{group: group, rank: rank, turn: make(chan struct{}, 1), rdmaState: rdmaState{worthAsking: rdma}}
	r.idle.Store(true)
	return r
}

// do runs a call while no other uses r. Its failure revokes the Window, since
// no one can tell how much of it has happened.
func (r *remote) do(ctx context.Context, call func() error) error {
	select {
	case r.turn <- struct{}{}:
	default: // only now ask for ctx.Done, which may allocate
		select {
		case r.turn <- struct{}{}:
		case <-ctx.Done():
			return r.giveUp(ctx, ctx.Err())
		}
	}
	err := call()
	r.idle.Store(!r.unanswered && !r.unconfirmed && len(r.awaited) == 0)
	<-r.turn
	if err != nil {
		return r.giveUp(ctx, err)
	}
	return nil
}

func (r *remote) giveUp(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		err = fmt.Errorf("its access to a window was interrupted: %w", p2p.Ended(ctx))
	}
	r.group.Revoke(err)
	return r.group.Err()
}

func (r *remote) put(ctx context.Context, at int, src []byte) error {
	return r.do(ctx, func() error {
		if direct, err := r.useRDMA(ctx); err != nil {
			return err
		} else if direct {
			return r.putByRDMA(ctx, at, src)
		}
		o := order{action: write, at: uint64(at), size: uint64(len(src))}
		if len(src) < longPut {
			o.operand = src
			return r.add(ctx, &o)
		}
		o.action = writeLong
		if err := r.add(ctx, &o); err != nil {
			return err
		}
		// The link keeps order, so the data lands before the next batch is read.
		_, err := r.group.Do(ctx, r.takeBatch(), transfer(true, r.rank, dataTag, src))
		return err
	})
}

func (r *remote) accumulate(ctx context.Context, at int, src []byte, op elem.Op) error {
	return r.do(ctx, func() error {
		for len(src) > 0 {
			// Room for one more header lets a Flush ride along.
			n := min(len(src), batchSize-2*headerSize)
			if err := r.add(ctx, &order{action: merge, op: op, at: uint64(at), size: uint64(n), operand: src[:n]}); err != nil {
				return err
			}
			at, src = at+n, src[n:]
		}
		return nil
	})
}

func (r *remote) get(ctx context.Context, at int, dst []byte, wait bool) error {
	return r.do(ctx, func() error {
		if err := r.startGet(ctx, at, dst); err != nil {
			return err
		}
		if wait || len(r.awaited) == maxAwaited {
			return r.await(ctx)
		}
		return nil
	})
}

func (r *remote) update(ctx context.Context, at int, u *update) error {
	return r.do(ctx, func() error {
		width := len(u.found)
		slot := padded(width)
		r.elements = slices.Grow(r.elements[:0], 3*slot)[:3*slot]
		operands, found := r.elements[:2*slot], r.elements[2*slot:][:width]
		copy(operands, u.operand)
		copy(operands[slot:], u.expected)
		err := r.ask(ctx, &order{action: u.how, at: uint64(at), operand: operands}, found)
		if err == nil {
			err = r.await(ctx)
		}
		if err == nil {
			copy(u.found, found)
		}
		return err
	})
}

// flush asks for an answer to all orders so far, and may wait for it. The caller
// learns of a failure from the group.
func (r *remote) flush(ctx context.Context, wait bool) {
	if r.idle.Load() {
		return
	}
	_ = r.do(ctx, func() error {
		if err := r.confirm(ctx); err != nil {
			return err
		}
		if wait || len(r.awaited) == maxAwaited {
			return r.await(ctx)
		}
		return nil
	})
}

// add puts an order in the batch, after sending that if it is too full.
func (r *remote) add(ctx context.Context, o *order) error {
	need := headerSize + padded(len(o.operand))
	if len(r.batch)+need > batchSize {
		if _, err := r.group.Do(ctx, r.takeBatch()); err != nil {
			return err
		}
	}
	r.batch, r.unanswered = o.appendTo(slices.Grow(r.batch, need)), true
	return nil
}

// takeBatch empties the batch into a send, which must end before the next add.
func (r *remote) takeBatch() p2p.Transfer {
	send := transfer(true, r.rank, batchTag, r.batch)
	r.batch = r.batch[:0]
	return send
}

// ask sends the batch, ending in an order whose answer goes to dst.
func (r *remote) ask(ctx context.Context, o *order, dst []byte) error {
	if err := r.add(ctx, o); err != nil {
		return err
	}
	return r.expect(ctx, elem.Span{Bytes: dst})
}

// expect sends the batch, whose last order has an answer that goes to dst.
func (r *remote) expect(ctx context.Context, dst elem.Span) error {
	answer, err := r.group.Post(p2p.Transfer{Member: r.rank, Tag: replyTag, Buf: dst})
	if err != nil {
		return err
	}
	r.awaited, r.unanswered, r.unconfirmed, r.ordered = append(r.awaited, answer), false, false, true
	_, err = r.group.Do(ctx, r.takeBatch())
	return err
}

func (r *remote) await(ctx context.Context) error {
	err := r.group.Collect(ctx, r.awaited)
	r.awaited, r.ordered = r.awaited[:0], false
	return err
}
