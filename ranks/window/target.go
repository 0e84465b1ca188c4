package window

import (
	"errors"
	"fmt"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/p2p"
)

// target carries out other ranks' orders on this rank's part.
type target struct {
	part
	elements
	origins []*origin // nil for a rank that has needed none
	done    int       // bytes of the present batch
}

// origin is what a target keeps for one rank.
type origin struct {
	found []byte // it awaits one such answer at a time
	receivedShapes
}

func (t *target) origin(rank int) *origin {
	if t.origins[rank] == nil {
		t.origins[rank] = &origin{found: make([]byte, min(t.typ.Size(), maxAtomic))}
	}
	return t.origins[rank]
}

func (w *core) serve() {
	t := target{part: w.parts[w.comm.Rank()], elements: w.elements, origins: make([]*origin, len(w.parts))}
	w.group.Serve(batchTag, make([]byte, batchSize), func(origin int, batch []byte) (p2p.Transfer, bool, error) {
		next, follow, err := t.execute(origin, batch)
		if err != nil && !errors.Is(err, errGPU) && !errors.Is(err, p2p.ErrLater) {
			err = fmt.Errorf("it refused %v access to its window, as %w; run the same build on every rank", w.comm.Member(origin), err)
		}
		return next, follow, err
	})
}

// execute carries out a batch, and returns the transfer that follows it, if any.
// After p2p.ErrLater, it must be given the same batch again.
func (t *target) execute(from int, batch []byte) (next p2p.Transfer, follow bool, err error) {
	var o order
	for t.done < len(batch) {
		rest, err := o.cut(batch[t.done:], t.typ.Size())
		if err == nil {
			next, err = t.obey(from, &o)
		}
		if err != nil {
			return next, false, err
		}
		t.done = len(batch) - len(rest)
	}
	t.done = 0
	return next, o.action >= writeLong, nil
}

func (t *target) obey(from int, o *order) (next p2p.Transfer, err error) {
	if o.action == define {
		return next, t.origin(from).define(o)
	}
	s, err := t.check(from, o)
	if err != nil {
		return next, err
	}
	switch o.action {
	case write:
		return next, t.write(s, o.operand)
	case writeLong:
		return transfer(false, from, dataTag, t.elementsAt(s, int(o.size))), nil
	case read:
		return transfer(true, from, replyTag, t.elementsAt(s, int(o.size))), nil
	}
	if t.lock != nil {
		seat := t.seatFor(len(o.operand))
		if !t.lock.try(seat) {
			return next, p2p.ErrLater
		}
		defer t.lock.unlock(seat)
	}
	if o.action == merge {
		return next, t.merge(s, o)
	}
	width := t.typ.Size()
	u := update{o.action, o.operand[:width], o.operand[padded(width):][:width], t.origin(from).found}
	return transfer(true, from, replyTag, elem.Span{Bytes: u.found}), t.carryOut(s.at, &u)
}

func (t *target) write(to spot, src []byte) error {
	if to.shape == nil && t.gpu == nil {
		copy(t.memory[to.at:], src)
		return nil
	}
	return gpuFailure(t.elementsAt(to, len(src)).Unpack(0, src))
}

func (t *target) merge(to spot, o *order) error {
	kernel, err := t.kernel(o.op)
	switch {
	case err != nil:
		return err
	case t.gpu != nil:
		return gpuFailure(t.mergeOnGPU(to, o, kernel))
	}
	t.combine(to, int(o.skip), o.operand, kernel)
	return nil
}

func (t *target) carryOut(at int, u *update) error {
	if t.gpu != nil {
		return gpuFailure(t.updateOnGPU(at, u))
	}
	t.update(at, &t.elements, u)
	return nil
}

// check repeats what the origin has checked: no message may reach other memory.
func (t *target) check(from int, o *order) (s spot, err error) {
	limit, extent := uint64(len(t.memory)), o.size
	switch {
	case o.slot != 0:
		if s.shape, err = t.origin(from).shapeOf(o, t.typ); err != nil {
			return s, err
		}
		extent = uint64(s.shape.Extent())
	case o.action >= addOne:
		if err := t.checkUpdate(o.action); err != nil {
			return s, err
		}
		extent = uint64(t.typ.Size())
	}
	switch {
	case o.at > limit || extent > limit-o.at:
		return s, fmt.Errorf("%d bytes at %d lie outside a part of %d", extent, o.at, limit)
	case !t.typ.Divides(int(o.at)) || !t.typ.Divides(int(extent)):
		return s, fmt.Errorf("%d bytes at %d are not whole %v values", extent, o.at, t.typ)
	}
	s.at = int(o.at)
	return s, nil
}

// transfer moves the elements of buf as bytes.
func transfer(send bool, member int, tag int32, buf elem.Span) p2p.Transfer {
	buf.Type = elem.Uint8
	return p2p.Transfer{Send: send, Member: member, Tag: tag, Buf: buf}
}
