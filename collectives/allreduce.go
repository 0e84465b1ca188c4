package collectives

import (
	"context"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/ranks"
)

// AllReduce sets dst[i], on every rank, to all the ranks' src[i] combined by op.
// dst may be src. Every rank gets the same bits.
func AllReduce[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B, op ranks.Op) error {
	var to, from elem.Span
	to.Bytes, to.Type, to.GPU, to.Layout = elem.Parts(dst)
	from.Bytes, from.Type, from.GPU, from.Layout = elem.Parts(src)
	return allReduce(blocking(ctx, c), &to, &from, elem.Op(op))
}

// StartAllReduce begins an [AllReduce], which goes on in the background.
func StartAllReduce[B ranks.Buffer](c *ranks.Comm, dst, src B, op ranks.Op) *ranks.Request {
	by, to, from := starting(c), elem.SpanOf(dst), elem.SpanOf(src)
	return by.started(allReduce(by, &to, &from, elem.Op(op)))
}

func allReduce(by caller, dst, src *elem.Span, op elem.Op) error {
	if err := checkReduction(dst, src, op); err != nil {
		return reject(by.comm, frame.AllReduce, err)
	}
	count := src.Type.Count(len(src.Bytes))
	if src.Layout != nil {
		count = src.Len()
	}
	r, err := begin(by, &frame.Call{Collective: frame.AllReduce, Op: op, Type: src.Type, Count: uint64(count)}, dst, src)
	if err != nil {
		return err
	}
	r.plan.AllReduce(count, src.Type.Size())
	return r.execute(by, dst.Bytes, src.Bytes)
}
