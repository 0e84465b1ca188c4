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
	return allGather(blocking(ctx, c), frame.AllGather, elem.SpanOf(dst), elem.SpanOf(src), nil)
}

// StartAllGather begins an [AllGather], which goes on in the background.
func StartAllGather[B ranks.Buffer](c *ranks.Comm, dst, src B) *ranks.Request {
	by := starting(c)
	return by.started(allGather(by, frame.AllGather, elem.SpanOf(dst), elem.SpanOf(src), nil))
}

// AllGatherV is [AllGather] where rank r gives counts[r] elements. Every rank
// passes the same counts, and dst is as long as their sum.
func AllGatherV[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B, counts []int) error {
	return allGather(blocking(ctx, c), frame.AllGatherV, elem.SpanOf(dst), elem.SpanOf(src), counts)
}

// StartAllGatherV begins an [AllGatherV], which goes on in the background.
func StartAllGatherV[B ranks.Buffer](c *ranks.Comm, dst, src B, counts []int) *ranks.Request {
	by := starting(c)
	return by.started(allGather(by, frame.AllGatherV, elem.SpanOf(dst), elem.SpanOf(src), counts))
}

func allGather(by caller, name frame.Collective, dst, src elem.Span, counts []int) error {
	b := gathering(name, dst, src)
	r, err := b.begin(by, counts)
	if err != nil {
		return err
	}
	r.move(b.slot, b.own.Bytes)
	r.plan.AllGather(b.blocks, src.Type.Size())
	return r.execute(by, b.all.Bytes, nil)
}
