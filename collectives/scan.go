package collectives

import (
	"context"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/ranks"
)

// Scan sets rank r's dst[i] to the src[i] of ranks 0 to r, combined by op. dst
// may be src.
func Scan[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B, op ranks.Op) error {
	return scan(blocking(ctx, c), elem.SpanOf(dst), elem.SpanOf(src), elem.Op(op))
}

// StartScan begins a [Scan], which goes on in the background.
func StartScan[B ranks.Buffer](c *ranks.Comm, dst, src B, op ranks.Op) *ranks.Request {
	by := starting(c)
	return by.started(scan(by, elem.SpanOf(dst), elem.SpanOf(src), elem.Op(op)))
}

func scan(by caller, dst, src elem.Span, op elem.Op) error {
	c := by.comm
	if err := checkReduction(&dst, &src, op); err != nil {
		return reject(c, frame.Scan, err)
	}
	count := src.Len()
	r, err := begin(by, &frame.Call{Collective: frame.Scan, Op: op, Type: src.Type, Count: uint64(count)}, &dst, &src)
	if err != nil {
		return err
	}
	r.terms = c.Rank() + 1
	r.plan.Scan(count, src.Type.Size())
	return r.execute(by, dst.Bytes, src.Bytes)
}
