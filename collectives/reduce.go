package collectives

import (
	"cmp"
	"context"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/ranks"
)

// Reduce sets root's dst[i] to all the ranks' src[i] combined by op. That dst
// may be src. Other ranks' dst is ignored, and may be nil.
func Reduce[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B, op ranks.Op, root int) error {
	return reduce(blocking(ctx, c), elem.SpanOf(dst), elem.SpanOf(src), elem.Op(op), root)
}

// StartReduce begins a [Reduce], which goes on in the background.
func StartReduce[B ranks.Buffer](c *ranks.Comm, dst, src B, op ranks.Op, root int) *ranks.Request {
	by := starting(c)
	return by.started(reduce(by, elem.SpanOf(dst), elem.SpanOf(src), elem.Op(op), root))
}

func reduce(by caller, dst, src elem.Span, op elem.Op, root int) error {
	c := by.comm
	if c.Rank() != root {
		dst = src // which passes the checks
	}
	if err := cmp.Or(checkRoot(c, root), checkReduction(&dst, &src, op)); err != nil {
		return reject(c, frame.Reduce, err)
	}
	if c.Rank() != root {
		dst = elem.Span{}
	}
	count := src.Len()
	r, err := begin(by, &frame.Call{Collective: frame.Reduce, Op: op, Type: src.Type, Count: uint64(count), Tag: int32(root)}, &dst, &src)
	if err != nil {
		return err
	}
	r.plan.Reduce(root, count, src.Type.Size())
	return r.execute(by, dst.Bytes, src.Bytes)
}
