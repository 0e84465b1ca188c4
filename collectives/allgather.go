package collectives

import (
	"context"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/ranks"
)

// AllGather fills dst, on every rank, with all the ranks' src in rank order. dst
// is Size times as long as src, which may lie anywhere inside it.
func AllGather[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B) error {
	return allGather(ctx, c, frame.AllGather, elem.SpanOf(dst), elem.SpanOf(src), nil)
}

// AllGatherV is [AllGather] where rank r gives counts[r] elements. Every rank
// passes the same counts, and dst is as long as their sum.
func AllGatherV[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B, counts []int) error {
	return allGather(ctx, c, frame.AllGatherV, elem.SpanOf(dst), elem.SpanOf(src), counts)
}

func allGather(ctx context.Context, c *ranks.Comm, name frame.Collective, dst, src elem.Span, counts []int) error {
	b := gathering(name, dst, src)
	r, err := b.begin(ctx, c, counts)
	if err != nil {
		return err
	}
	r.move(b.slot, src.Bytes)
	r.plan.AllGather(b.blocks, src.Type.Size())
	return r.execute(ctx, dst.Bytes, nil)
}
