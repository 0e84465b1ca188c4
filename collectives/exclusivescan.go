package collectives

import (
	"context"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/fold"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/ranks"
)

// ExclusiveScan sets rank r's dst[i] to the src[i] of ranks 0 to r-1, combined by op.
// dst may be src. With Sum, that turns each rank's count into its offset.
//
// Rank 0 gets op's identity: 0 for Sum, 1 for Product, the greatest value for Min, and
// so on. For Mean and the program's own operations it gets the zero value. If it has no
// use for that, its dst may be empty.
func ExclusiveScan[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B, op ranks.Op) error {
	return exclusiveScan(blocking(ctx, c), elem.SpanOf(dst), elem.SpanOf(src), elem.Op(op))
}

// StartExclusiveScan begins an [ExclusiveScan], which goes on in the background.
func StartExclusiveScan[B ranks.Buffer](c *ranks.Comm, dst, src B, op ranks.Op) *ranks.Request {
	by := starting(c)
	return by.started(exclusiveScan(by, elem.SpanOf(dst), elem.SpanOf(src), elem.Op(op)))
}

func exclusiveScan(by caller, dst, src elem.Span, op elem.Op) error {
	c := by.comm
	checked := &dst
	if c.Rank() == 0 && len(dst.Bytes) == 0 {
		checked = &src
	}
	if err := checkReduction(checked, &src, op); err != nil {
		return reject(c, frame.ExclusiveScan, err)
	}
	count := src.Len()
	r, err := begin(by, &frame.Call{Collective: frame.ExclusiveScan, Op: op, Type: src.Type, Count: uint64(count)}, &dst, &src)
	if err != nil {
		return err
	}
	r.plan.ExclusiveScan(count, src.Type.Size(), sameStart(dst.Bytes, src.Bytes))
	if c.Rank() > 0 {
		r.terms = c.Rank()
		return r.execute(by, dst.Bytes, src.Bytes)
	}
	identity := r.scratch.borrow(len(dst.Bytes))
	fold.Identity(src.Type, op, identity)
	r.moveAfter(dst.Bytes, identity)
	return r.execute(by, nil, src.Bytes)
}
