package collectives

import (
	"context"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/ranks"
)

// Gather fills root's dst with all the ranks' src in rank order. That dst is
// Size times as long as src, which may lie anywhere inside it. Other ranks' dst
// is ignored, and may be nil.
func Gather[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B, root int) error {
	return gather(ctx, c, frame.Gather, elem.SpanOf(dst), elem.SpanOf(src), nil, root)
}

// GatherV is [Gather] where rank r gives counts[r] elements. Every rank passes
// the same counts, and root's dst is as long as their sum.
func GatherV[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B, counts []int, root int) error {
	return gather(ctx, c, frame.GatherV, elem.SpanOf(dst), elem.SpanOf(src), counts, root)
}

func gather(ctx context.Context, c *ranks.Comm, name frame.Collective, dst, src elem.Span, counts []int, root int) error {
	b := gathering(name, dst, src)
	r, err := b.beginAt(ctx, c, counts, root)
	if err != nil {
		return err
	}
	if c.Rank() == root && elem.Overlap(dst.Bytes, src.Bytes) {
		r.move(b.slot, src.Bytes) // before another block lands on it
		src.Bytes = b.slot
	}
	r.plan.Gather(root, b.blocks, src.Type.Size())
	return r.execute(ctx, b.all.Bytes, src.Bytes)
}
