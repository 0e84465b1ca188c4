package window

import (
	"context"
	"errors"
	"fmt"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/layout"
	"github.com/goclust/goclust/ranks"
)

// GetAccumulate is an [Accumulate] that fills dst with the values that it found. With
// [Replace] it swaps. With [Keep] it only reads, each element atomically, and ignores src.
func GetAccumulate[T any, B ranks.Buffer](ctx context.Context, w *Window[T], target, offset int, dst, src B, op ranks.Op) error {
	if fetchMapped(ctx, &w.core, target, offset, dst, src, op) {
		return nil
	}
	a := access{target, offset, nil, elem.SpanOf(dst)}
	return w.core.explain("GetAccumulate", w.core.fetch(ctx, &a, elem.SpanOf(src), elem.Op(op), true))
}

// StartGetAccumulate begins a [GetAccumulate], and returns once src may be changed. The
// Window owns dst as it does after a [StartGet].
func StartGetAccumulate[T any, B ranks.Buffer](ctx context.Context, w *Window[T], target, offset int, dst, src B, op ranks.Op) error {
	if fetchMapped(ctx, &w.core, target, offset, dst, src, op) {
		return nil
	}
	a := access{target, offset, nil, elem.SpanOf(dst)}
	return w.core.explain("StartGetAccumulate", w.core.fetch(ctx, &a, elem.SpanOf(src), elem.Op(op), false))
}

// GetAccumulateAt is [GetAccumulate] at a Place, which must be as long as dst and name no
// element twice.
func GetAccumulateAt[B ranks.Buffer](ctx context.Context, at Place, dst, src B, op ranks.Op) error {
	a, err := at.access(elem.SpanOf(dst))
	if err == nil {
		err = at.window.fetch(ctx, &a, elem.SpanOf(src), elem.Op(op), true)
	}
	return at.explain("GetAccumulateAt", err)
}

// StartGetAccumulateAt is [StartGetAccumulate] at such a Place.
func StartGetAccumulateAt[B ranks.Buffer](ctx context.Context, at Place, dst, src B, op ranks.Op) error {
	a, err := at.access(elem.SpanOf(dst))
	if err == nil {
		err = at.window.fetch(ctx, &a, elem.SpanOf(src), elem.Op(op), false)
	}
	return at.explain("StartGetAccumulateAt", err)
}

// fetchMapped is mergeMapped for buffers of any kind.
func fetchMapped[B ranks.Buffer](ctx context.Context, w *core, target, offset int, dst, src B, op ranks.Op) bool {
	found, typ, gpu, gaps := elem.Parts(dst)
	if gpu != nil || gaps != nil {
		return false
	}
	if op == Keep {
		return w.mergeMapped(ctx, target, offset, found, found, typ, keep)
	}
	operand, operandType, gpu, gaps := elem.Parts(src)
	alike := gpu == nil && gaps == nil && operandType == typ && len(operand) == len(found)
	return alike && w.mergeMapped(ctx, target, offset, found, operand, typ, elem.Op(op))
}

// fetch merges src into the elements of an access, whose buffer takes their old values.
func (w *core) fetch(ctx context.Context, a *access, src elem.Span, op elem.Op, wait bool) error {
	dst, size := &a.buf, a.buf.Size()
	if t := w.group.Trace; t != nil {
		defer t.Access(a.target, size).End()
	}
	var m merger
	if err := m.prepare(&w.elements, dst.Type, op); err != nil {
		return err
	}
	switch {
	case op == keep:
		src = elem.Span{}
	case src.Type != dst.Type || src.Size() != size:
		return fmt.Errorf("dst has %d %v but src %d %v; give both one type and length", dst.Len(), dst.Type, src.Len(), src.Type)
	}
	if dst.Layout.Repeats() {
		return elem.ErrRepeats
	}
	if a.shape.Repeats() {
		return errRepeatedUpdate
	}
	w.mapped.RLock()
	defer w.mapped.RUnlock()
	p, at, err := w.begin(ctx, a)
	if p == nil {
		return err
	}
	if op != keep && (p.shares(at, &src) || p.shares(at, dst)) {
		return errors.New("dst or src overlaps the elements that are to change; pass a copy")
	}
	if err := w.group.AwaitStream(ctx, src.GPU); err != nil {
		return err
	}
	// A buffer that is plain, and apart from the other, needs no copy.
	apart := !elem.Overlap(dst.Bytes, src.Bytes)
	plainSrc, plainDst := apart && op != keep && isPlain(&src), apart && isPlain(dst)
	most := min(size, fit(m.typ, maxOperand))
	room := borrowPiece(2 * padded(most))
	defer pieces.Put(room)
	for skip := 0; skip < size && err == nil; skip += most {
		n := min(most, size-skip)
		operand, found := (*room)[:n], (*room)[padded(most):][:n]
		if plainSrc {
			operand = src.Bytes[skip:][:n]
		} else if op != keep {
			err = src.Pack(operand, skip)
		}
		switch {
		case err != nil:
		case p.remote != nil:
			piece := dst.Choose(layout.Selection{Start: skip, End: skip + n})
			err = p.remote.fetch(ctx, at, skip, piece, operand, &m, wait && skip+n == size)
		case plainDst:
			err = w.combine(ctx, p, at, skip, operand, dst.Bytes[skip:][:n], &m)
		default:
			if err = w.combine(ctx, p, at, skip, operand, found, &m); err == nil {
				err = dst.Unpack(skip, found)
			}
		}
	}
	return err
}

func isPlain(s *elem.Span) bool { return s.GPU == nil && s.Layout == nil }
