package collectives

import (
	"context"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/ranks"
)

// Scatter cuts root's src into Size equal blocks, and copies block r into rank
// r's dst. Root's dst may lie anywhere inside its src. Other ranks' src is
// ignored, and may be nil.
func Scatter[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B, root int) error {
	return scatter(blocking(ctx, c), frame.Scatter, elem.SpanOf(dst), elem.SpanOf(src), nil, root)
}

// StartScatter begins a [Scatter], which goes on in the background.
func StartScatter[B ranks.Buffer](c *ranks.Comm, dst, src B, root int) *ranks.Request {
	by := starting(c)
	return by.started(scatter(by, frame.Scatter, elem.SpanOf(dst), elem.SpanOf(src), nil, root))
}

// ScatterV is [Scatter] where rank r gets counts[r] elements. Every rank passes
// the same counts, and root's src is as long as their sum.
func ScatterV[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B, counts []int, root int) error {
	return scatter(blocking(ctx, c), frame.ScatterV, elem.SpanOf(dst), elem.SpanOf(src), counts, root)
}

// StartScatterV begins a [ScatterV], which goes on in the background.
func StartScatterV[B ranks.Buffer](c *ranks.Comm, dst, src B, counts []int, root int) *ranks.Request {
	by := starting(c)
	return by.started(scatter(by, frame.ScatterV, elem.SpanOf(dst), elem.SpanOf(src), counts, root))
}

func scatter(by caller, name frame.Collective, dst, src elem.Span, counts []int, root int) error {
	b := scattering(name, dst, src)
	r, err := b.beginAt(by, counts, root)
	if err != nil {
		return err
	}
	r.plan.Scatter(root, b.blocks, dst.Type.Size())
	return b.scatter(by, r)
}
