package window

import (
	"errors"
	"fmt"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/fold"
	"github.com/goclust/goclust/internal/messaging/p2p"
)

// target carries out other ranks' orders on this rank's part.
type target struct {
	part
	gpu   *elem.GPU // if the part lies on one
	typ   elem.Type
	found [][]byte // by origin, each of which awaits one such answer at a time
}

func (w *core) serve() {
	t := target{part: w.parts[w.comm.Rank()], typ: w.typ, found: make([][]byte, len(w.parts))}
	if w.lent.GPU != nil {
		t.memory, t.gpu, t.guard = w.lent.Bytes, w.lent.GPU.Settled(), newGuard(w.typ)
	}
	w.group.Serve(batchTag, make([]byte, batchSize), func(origin int, batch []byte) (p2p.Transfer, bool, error) {
		next, follow, err := t.execute(origin, batch)
		if err != nil && !errors.Is(err, errGPU) {
			err = fmt.Errorf("it refused %v access to its window, as %w; run the same build on every rank", w.comm.Member(origin), err)
		}
		return next, follow, err
	})
}

// execute carries out a batch, and returns the transfer that follows it, if any.
func (t *target) execute(origin int, batch []byte) (next p2p.Transfer, follow bool, err error) {
	var o order
	for len(batch) > 0 {
		if batch, err = o.cut(batch, t.typ.Size()); err == nil {
			err = t.check(&o)
		}
		if err != nil {
			return next, false, err
		}
		if t.gpu != nil {
			if next, follow, err = t.executeOnGPU(origin, &o); err != nil {
				return next, false, fmt.Errorf("%w: %w", errGPU, err)
			}
			continue // an order with a transfer is the last
		}
		at := int(o.at)
		place := t.memory[at:][:o.size]
		switch o.action {
		case write:
			copy(place, o.operand)
		case merge:
			t.combine(at, o.operand, fold.For(t.typ, o.op))
		case writeLong:
			return transfer(false, origin, dataTag, place), true, nil
		case read:
			return transfer(true, origin, replyTag, place), true, nil
		case addOne, swapOne:
			u := t.updateOf(origin, &o)
			t.update(at, t.typ, &u)
			return transfer(true, origin, replyTag, u.found), true, nil
		}
	}
	return next, follow, nil
}

// updateOf returns what an addOne or a swapOne asks for.
func (t *target) updateOf(origin int, o *order) update {
	width := t.typ.Size()
	if t.found[origin] == nil {
		t.found[origin] = make([]byte, width)
	}
	return update{o.action, o.operand[:width], o.operand[padded(width):][:width], t.found[origin]}
}

// check repeats what the origin has checked: no message may reach other memory.
func (t *target) check(o *order) error {
	limit, width, size := uint64(len(t.memory)), uint64(t.typ.Size()), o.size
	if o.action >= addOne {
		size = max(size, width)
	}
	switch {
	case o.at > limit || size > limit-o.at:
		return fmt.Errorf("%d bytes at %d lie outside a part of %d", size, o.at, limit)
	case o.at%width != 0 || size%width != 0:
		return fmt.Errorf("%d bytes at %d are not whole %v values", size, o.at, t.typ)
	case o.action == merge && fold.For(t.typ, o.op) == nil:
		return fmt.Errorf("%v does not apply to %v", o.op, t.typ)
	}
	return nil
}

func transfer(send bool, member int, tag int32, buf []byte) p2p.Transfer {
	return p2p.Transfer{Send: send, Member: member, Tag: tag, Buf: elem.Span{Bytes: buf}}
}
