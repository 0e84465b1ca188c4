package collectives

import (
	"context"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/fold"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/ranks"
)

// ReduceScatter combines all the ranks' src by op, cuts the result into Size
// equal blocks, and leaves block r in rank r's dst. dst may lie anywhere inside
// src, and then the rank's own block of src is overwritten too.
func ReduceScatter[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B, op ranks.Op) error {
	return reduceScatter(blocking(ctx, c), frame.ReduceScatter, elem.SpanOf(dst), elem.SpanOf(src), nil, elem.Op(op))
}

// StartReduceScatter begins a [ReduceScatter], which goes on in the background.
func StartReduceScatter[B ranks.Buffer](c *ranks.Comm, dst, src B, op ranks.Op) *ranks.Request {
	by := starting(c)
	return by.started(reduceScatter(by, frame.ReduceScatter, elem.SpanOf(dst), elem.SpanOf(src), nil, elem.Op(op)))
}

// ReduceScatterV is [ReduceScatter] where rank r gets counts[r] elements. Every
// rank passes the same counts, and src is as long as their sum.
func ReduceScatterV[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B, counts []int, op ranks.Op) error {
	return reduceScatter(blocking(ctx, c), frame.ReduceScatterV, elem.SpanOf(dst), elem.SpanOf(src), counts, elem.Op(op))
}

// StartReduceScatterV begins a [ReduceScatterV], which goes on in the background.
func StartReduceScatterV[B ranks.Buffer](c *ranks.Comm, dst, src B, counts []int, op ranks.Op) *ranks.Request {
	by := starting(c)
	return by.started(reduceScatter(by, frame.ReduceScatterV, elem.SpanOf(dst), elem.SpanOf(src), counts, elem.Op(op)))
}

func reduceScatter(by caller, name frame.Collective, dst, src elem.Span, counts []int, op elem.Op) error {
	c := by.comm
	if err := fold.Check(src.Type, op); err != nil {
		return reject(c, name, err)
	}
	b := scattering(name, dst, src)
	b.call.Op = op
	r, err := b.begin(by, counts)
	if err != nil {
		return err
	}
	r.plan.ReduceScatter(b.blocks, src.Type.Size())
	return b.scatter(by, r)
}
