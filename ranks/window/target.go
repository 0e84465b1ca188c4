package window

import (
	"errors"
	"fmt"
	"slices"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/p2p"
)

// target carries out other ranks' orders on this rank's part.
type target struct {
	part
	elements
	rank     int
	attached *regions          // nil unless the Window is from NewDynamic
	shapes   []*receivedShapes // by origin; nil for one that has sent none
	reply    p2p.Reply
	found    []byte // for the answer to an atomic order
	done     int    // bytes of the present batch
}

func (t *target) shapesOf(rank int) *receivedShapes {
	if t.shapes[rank] == nil {
		t.shapes[rank] = new(receivedShapes)
	}
	return t.shapes[rank]
}

func (w *core) serve() {
	rank := w.comm.Rank()
	t := target{part: w.parts[rank], elements: w.elements, rank: rank, attached: w.attached, shapes: make([]*receivedShapes, len(w.parts))}
	w.group.Serve(batchTag, make([]byte, batchSize), func(origin int, batch []byte, reply p2p.Reply) (p2p.Transfer, bool, error) {
		t.reply = reply
		next, follow, err := t.execute(origin, batch)
		switch {
		case err == nil || errors.Is(err, errGPU) || errors.Is(err, p2p.ErrLater):
		case errors.Is(err, errNotAttached) || errors.Is(err, errNotAllowed):
			err = fmt.Errorf("it refused %v access to its window, as %w", w.comm.Member(origin), err)
		default:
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
		rest, err := o.cut(batch[t.done:], &t.elements)
		if err == nil {
			next, err = t.obey(from, &o)
		}
		if err != nil {
			return next, false, err
		}
		t.done = len(batch) - len(rest)
	}
	t.done = 0
	return next, o.action == writeLong || o.action == read, nil
}

func (t *target) obey(from int, o *order) (next p2p.Transfer, err error) {
	switch o.action {
	case define:
		return next, t.shapesOf(from).define(o)
	case takeLock, tryLock, leaveLock:
		return next, t.obeyOnLock(from, o)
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
	case merge, fetch:
		err = t.merge(s, o)
	default:
		err = t.carryOut(s, o)
	}
	if err == nil && o.action != merge {
		t.reply(from, replyTag, t.found)
	}
	return next, err
}

func (t *target) write(to spot, src []byte) error {
	if to.shape == nil && t.gpu == nil {
		copy(t.memory[to.at:], src)
		return nil
	}
	return gpuFailure(t.elementsAt(to, len(src)).Unpack(0, src))
}

// roomToFind sets found to size bytes that start on a word.
func (t *target) roomToFind(size int) []byte {
	t.found = slices.Grow(t.found[:0], padded(size))[:size]
	return t.found
}

func (t *target) merge(to spot, o *order) error {
	var m merger
	if err := m.decode(&t.elements, o); err != nil {
		return err
	}
	if o.size == 0 || o.size > maxOperand || !m.typ.Divides(int(o.size)) {
		return errGarbled
	}
	var found []byte
	src := o.operand
	if o.action == fetch {
		found = t.roomToFind(int(o.size))
		if m.op == keep {
			src = found // only its length counts
		}
	}
	if t.gpu != nil {
		return gpuFailure(t.mergeOnGPU(to, int(o.skip), src, found, &m))
	}
	seat := t.seatFor(to, len(src), m.typ)
	if t.lock != nil {
		if !t.lock.try(seat) {
			return p2p.ErrLater
		}
		defer t.lock.unlock(seat)
	}
	t.combine(to, int(o.skip), src, found, &m, seat)
	return nil
}

func (t *target) carryOut(at spot, o *order) error {
	typ := t.typeIn(o)
	width := typ.Size()
	u := update{o.action, typ, o.operand[:width], o.operand[padded(width):][:width], t.roomToFind(width)}
	if t.gpu != nil {
		return gpuFailure(t.updateOnGPU(at.at, &u))
	}
	seat := t.seatFor(at, width, typ)
	if t.lock != nil {
		if !t.lock.try(seat) {
			return p2p.ErrLater
		}
		defer t.lock.unlock(seat)
	}
	t.update(at.at, &t.elements, &u, seat)
	return nil
}

// check repeats what the origin has checked: no message may reach other memory.
func (t *target) check(from int, o *order) (s spot, err error) {
	extent := o.size
	switch {
	case o.slot != 0:
		if s.shape, err = t.shapesOf(from).shapeOf(o, &t.elements); err != nil {
			return s, err
		}
		extent = uint64(s.shape.Extent())
	case o.action >= addOne:
		if t.mixed && !t.typeIn(o).Number() {
			return s, errGarbled
		}
		if err := t.checkUpdate(o.action); err != nil {
			return s, err
		}
		extent = uint64(t.typeIn(o).Size())
	}
	if t.attached != nil {
		t.memory, t.gpu, err = t.attached.find(o.at, extent, s.shape)
		return s, err
	}
	switch limit := uint64(len(t.memory)); {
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
