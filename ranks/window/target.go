package window

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/fold"
	"github.com/goclust/goclust/internal/messaging/p2p"
)

// target carries out other ranks' orders on this rank's part.
type target struct {
	memory []byte
	gpu    *elem.GPU // if memory lies on one
	typ    elem.Type
	found  [][word]byte // by origin, each of which awaits one such answer at a time
}

func (w *core) serve() {
	t := target{memory: w.parts[w.comm.Rank()].memory, typ: w.typ, found: make([][word]byte, len(w.parts))}
	if w.onGPU.GPU != nil {
		t.memory, t.gpu = w.onGPU.Bytes, w.onGPU.GPU.Settled()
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
		if batch, err = o.cut(batch); err == nil {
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
			combine(t.memory, at, o.operand, fold.For(t.typ, o.op))
		case writeLong:
			return transfer(false, origin, dataTag, place), true, nil
		case read:
			return transfer(true, origin, replyTag, place), true, nil
		case addOne, swapOne:
			le, found := binary.LittleEndian, t.found[origin][:]
			le.PutUint64(found, updateOne(t.memory, at, t.typ, o.action, [2]uint64{le.Uint64(o.operand), le.Uint64(o.operand[word:])}))
			return transfer(true, origin, replyTag, found), true, nil
		}
	}
	return next, follow, nil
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
	case (o.at|size)&(width-1) != 0:
		return fmt.Errorf("%d bytes at %d are not whole %v values", size, o.at, t.typ)
	case o.action == merge && fold.For(t.typ, o.op) == nil:
		return fmt.Errorf("%v does not apply to %v", o.op, t.typ)
	}
	return nil
}

func transfer(send bool, member int, tag int32, buf []byte) p2p.Transfer {
	return p2p.Transfer{Send: send, Member: member, Tag: tag, Buf: elem.Span{Bytes: buf}}
}
