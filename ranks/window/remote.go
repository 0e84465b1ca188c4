package window

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/p2p"
)

// maxAwaited bounds the answers that one rank may owe another.
const maxAwaited = 256

// longestWait bounds the time that a write spends in a batch, for which its target may be watching.
const longestWait = 5 * time.Millisecond

// remote reaches one rank's part through messages. Short writes gather in a
// batch, which leaves when it is full or late, or with the next order that needs
// an answer. So many writes and a Flush cost one round trip.
type remote struct {
	group *p2p.Group
	rank  int
	idle  atomic.Bool // all orders are known to have taken effect

	turn       chan struct{} // a lock that a context can give up on; guards the rest
	batch      []byte
	timer      *time.Timer    // calls sendLate; nil before the first batch that waits
	timed      bool           // it is yet to do so
	unanswered bool           // there are orders since the last that asked for an answer
	awaited    []*p2p.Request // the receives of answers
	scratch    []byte         // for an operand that must be put together
	shapes     *sentShapes    // nil before the first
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
			return giveUp(ctx, r.group, ctx.Err())
		}
	}
	err := call()
	if len(r.batch) > 0 && !r.timed && err == nil {
		r.setTimer()
	}
	r.idle.Store(!r.unanswered && !r.unconfirmed && len(r.awaited) == 0)
	<-r.turn
	if err != nil {
		return giveUp(ctx, r.group, err)
	}
	return nil
}

// setTimer is not undone when the batch leaves, so a stream of calls seldom pays for it.
func (r *remote) setTimer() {
	r.timed = true
	if r.timer == nil {
		r.timer = time.AfterFunc(longestWait, r.sendLate)
	} else {
		r.timer.Reset(longestWait)
	}
}

// sendLate leaves any failure to the group.
func (r *remote) sendLate() {
	ctx := context.Background()
	_ = r.do(ctx, func() error {
		r.timed = false
		if len(r.batch) == 0 {
			return nil
		}
		return r.sendBatch(ctx)
	})
}

// giveUp revokes a Window, in the middle of a call.
func giveUp(ctx context.Context, group *p2p.Group, err error) error {
	if ctx.Err() != nil {
		err = fmt.Errorf("its access to a window was interrupted: %w", p2p.Ended(ctx))
	}
	group.Revoke(err)
	return group.Err()
}

func (r *remote) put(ctx context.Context, to spot, src *elem.Span) error {
	return r.do(ctx, func() error {
		if direct, err := r.useRDMA(ctx, to, src); err != nil {
			return err
		} else if direct {
			return r.putByRDMA(ctx, to.at, src.Bytes)
		}
		size := src.Size()
		o, err := r.orderAt(ctx, write, to, size)
		if err != nil {
			return err
		}
		if size < longPut && src.GPU == nil {
			o.operand = src.Bytes
			if src.Layout != nil {
				r.scratch = slices.Grow(r.scratch[:0], size)[:size]
				src.Layout.Pack(r.scratch, src.Bytes, 0)
				o.operand = r.scratch
			}
			return r.add(ctx, &o)
		}
		o.action = writeLong
		if err := r.add(ctx, &o); err != nil {
			return err
		}
		// The link keeps order, so the data lands before the next batch is read.
		_, err = r.group.Do(ctx, r.takeBatch(), transfer(true, r.rank, dataTag, *src))
		return err
	})
}

// accumulate combines src into the elements at a spot, after the first skip bytes of those.
func (r *remote) accumulate(ctx context.Context, to spot, skip int, src []byte, m *merger) error {
	return r.do(ctx, func() error {
		for most := fit(m.typ, maxOperand); len(src) > 0; {
			n := min(len(src), most)
			o, err := r.mergeOrder(ctx, merge, to, skip, src[:n], m)
			if err != nil {
				return err
			}
			if err := r.add(ctx, &o); err != nil {
				return err
			}
			skip, src = skip+n, src[n:]
		}
		return nil
	})
}

// fetch is accumulate for one piece, whose old values go to dst.
func (r *remote) fetch(ctx context.Context, to spot, skip int, dst elem.Span, src []byte, m *merger, wait bool) error {
	return r.do(ctx, func() error {
		o, err := r.mergeOrder(ctx, fetch, to, skip, src, m)
		if err != nil {
			return err
		}
		if err := r.ask(ctx, &o, dst); err != nil {
			return err
		}
		return r.awaitIf(ctx, wait)
	})
}

func (r *remote) mergeOrder(ctx context.Context, do action, to spot, skip int, src []byte, m *merger) (order, error) {
	o, err := r.orderAt(ctx, do, to, len(src))
	o.op, o.kind = m.op, m.kind
	if m.op != keep {
		o.operand = src
	}
	if to.shape == nil {
		o.at += uint64(skip)
	} else {
		o.skip = uint64(skip)
	}
	return o, err
}

func (r *remote) get(ctx context.Context, from spot, dst *elem.Span, wait bool) error {
	return r.do(ctx, func() error {
		if err := r.startGet(ctx, from, dst); err != nil {
			return err
		}
		return r.awaitIf(ctx, wait)
	})
}

func (r *remote) update(ctx context.Context, at int, u *update, kind uint64) error {
	return r.do(ctx, func() error {
		width := len(u.found)
		slot := padded(width)
		r.scratch = slices.Grow(r.scratch[:0], 3*slot)[:3*slot]
		operands, found := r.scratch[:2*slot], r.scratch[2*slot:][:width]
		copy(operands, u.operand)
		copy(operands[slot:], u.expected)
		err := r.ask(ctx, &order{action: u.how, at: uint64(at), kind: kind, operand: operands}, elem.Span{Bytes: found})
		if err == nil {
			err = r.await(ctx)
		}
		if err == nil {
			copy(u.found, found)
		}
		return err
	})
}

// flush sends all orders so far, may ask for a sign that they have taken effect, and may
// wait for the answers. The caller learns of a failure from the group.
func (r *remote) flush(ctx context.Context, confirm, wait bool) {
	if r.idle.Load() {
		return
	}
	_ = r.do(ctx, func() (err error) {
		if confirm {
			err = r.confirm(ctx)
		} else if len(r.batch) > 0 {
			err = r.sendBatch(ctx)
		}
		if err != nil {
			return err
		}
		return r.awaitIf(ctx, wait)
	})
}

// add puts an order in the batch, after sending that if it is too full.
func (r *remote) add(ctx context.Context, o *order) error {
	need := o.length()
	if len(r.batch)+need > batchSize {
		if err := r.sendBatch(ctx); err != nil {
			return err
		}
	}
	r.batch, r.unanswered = o.appendTo(slices.Grow(r.batch, need)), true
	return nil
}

// takeBatch empties the batch into a send, which must end before the next add.
func (r *remote) takeBatch() p2p.Transfer {
	send := transfer(true, r.rank, batchTag, elem.Span{Bytes: r.batch})
	r.batch = r.batch[:0]
	return send
}

func (r *remote) sendBatch(ctx context.Context) error {
	if r.group.SendShort(ctx, r.rank, batchTag, r.batch, nil, elem.Uint8) {
		r.batch = r.batch[:0]
		return nil
	}
	_, err := r.group.Do(ctx, r.takeBatch())
	return err
}

// ask sends the batch, ending in an order whose answer goes to dst.
func (r *remote) ask(ctx context.Context, o *order, dst elem.Span) error {
	if err := r.add(ctx, o); err != nil {
		return err
	}
	if err := r.sendBatch(ctx); err != nil {
		return err
	}
	// This is done while the batch travels.
	answer, err := r.group.Post(transfer(false, r.rank, replyTag, dst))
	if err != nil {
		return err
	}
	r.awaited, r.unanswered, r.unconfirmed, r.ordered = append(r.awaited, answer), false, false, true
	return nil
}

// awaitIf waits for the answers if it must, or if no more may be owed.
func (r *remote) awaitIf(ctx context.Context, must bool) error {
	if must || len(r.awaited) >= maxAwaited {
		return r.await(ctx)
	}
	return nil
}

func (r *remote) await(ctx context.Context) error {
	err := r.group.Collect(ctx, r.awaited)
	r.awaited, r.ordered = r.awaited[:0], false
	return err
}
