package ranks

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/fold"
)

// Combine sets dst[i] to a[i] and b[i] combined by op, as a reduction would, within this
// process. dst may be a or b. It waits only for the streams of buffers on a GPU, and
// allocates nothing for others that are contiguous.
func Combine[B Buffer](ctx context.Context, dst, a, b B, op Op) error {
	spans := [3]elem.Span{elem.SpanOf(dst), elem.SpanOf(a), elem.SpanOf(b)}
	if err := combine(ctx, &spans, elem.Op(op)); err != nil {
		return fmt.Errorf("ranks.Combine: %w", err)
	}
	return nil
}

func combine(ctx context.Context, spans *[3]elem.Span, op elem.Op) error {
	dst, a, b := &spans[0], &spans[1], &spans[2]
	if err := cmp.Or(checkOperand(dst, a), checkOperand(dst, b)); err != nil {
		return err
	}
	kernel := fold.For(dst.Type, op)
	switch {
	case kernel == nil:
		return fold.Check(dst.Type, op)
	case op == elem.Mean:
		return errors.New("a Mean is of ranks; use Sum, and divide")
	case dst.Layout.Repeats():
		return elem.ErrRepeats
	case isPlain(dst) && isPlain(a) && isPlain(b):
		kernel(dst.Bytes, a.Bytes, b.Bytes)
		return nil
	}
	for i := range spans {
		if err := spans[i].GPU.Await(ctx); err != nil {
			return err
		}
	}
	typ, op := fold.Lower(dst.Type, op)
	if fold.Builtin(typ, op) && fillsGPU(dst, dst.GPU) && fillsGPU(a, dst.GPU) && fillsGPU(b, dst.GPU) {
		return dst.GPU.Combine(dst.Bytes, elem.Fold{Type: typ, Op: op, Local: a.Bytes, LocalFirst: true}, b.Bytes)
	}
	return combinePacked(dst, a, b, kernel)
}

func checkOperand(dst, operand *elem.Span) error {
	switch {
	case dst.Type != operand.Type || dst.Size() != operand.Size():
		return fmt.Errorf("dst holds %d %v and an operand %d %v; make them alike", dst.Len(), dst.Type, operand.Len(), operand.Type)
	case dst.Layout == nil && operand.Layout == nil && elem.Overlap(dst.Bytes, operand.Bytes) && &dst.Bytes[0] != &operand.Bytes[0]:
		return errors.New("dst overlaps part of an operand; pass the same buffer or separate ones")
	}
	return nil
}

func isPlain(s *elem.Span) bool { return s.GPU == nil && s.Layout == nil }

func fillsGPU(s *elem.Span, gpu *elem.GPU) bool {
	return s.GPU != nil && s.GPU.Device == gpu.Device && s.Layout == nil && len(s.Bytes) > 0
}

// combinePacked works on copies, so the three may overlap in any way.
func combinePacked(dst, a, b *elem.Span, kernel fold.Kernel) error {
	if dst.Size() == 0 {
		return nil
	}
	left, right := make([]byte, dst.Size()), make([]byte, dst.Size())
	if err := cmp.Or(a.Pack(left, 0), b.Pack(right, 0)); err != nil {
		return err
	}
	kernel(right, left, right)
	return dst.Unpack(0, right)
}
