package collectives

import (
	"context"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/ranks"
)

// GatherUpTo is [GatherAt], but ranks other than root may send less than their counts.
// The rest is not touched. That needs a dst with no gaps, and no buffer on a GPU.
func GatherUpTo[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B, counts, offsets []int, root int) error {
	return gatherAt(blocking(ctx, c), elem.SpanOf(dst), elem.SpanOf(src), placement{counts, offsets, &gathered}, root, true)
}

// StartGatherUpTo begins a [GatherUpTo], which goes on in the background.
func StartGatherUpTo[B ranks.Buffer](c *ranks.Comm, dst, src B, counts, offsets []int, root int) *ranks.Request {
	by := starting(c)
	return by.started(gatherAt(by, elem.SpanOf(dst), elem.SpanOf(src), placement{counts, offsets, &gathered}, root, true))
}

// ScatterUpTo is [ScatterAt], but the dst of a rank other than root may be longer than its block.
// The rest is not touched. That needs a dst with no gaps, and no buffer on a GPU.
func ScatterUpTo[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B, counts, offsets []int, root int) error {
	return scatterAt(blocking(ctx, c), elem.SpanOf(dst), elem.SpanOf(src), placement{counts, offsets, &scattered}, root, true)
}

// StartScatterUpTo begins a [ScatterUpTo], which goes on in the background.
func StartScatterUpTo[B ranks.Buffer](c *ranks.Comm, dst, src B, counts, offsets []int, root int) *ranks.Request {
	by := starting(c)
	return by.started(scatterAt(by, elem.SpanOf(dst), elem.SpanOf(src), placement{counts, offsets, &scattered}, root, true))
}

// allowLess is only for messages that land in the caller's memory. A copy would fill the rest with garbage.
func (r *run) allowLess(wanted bool) { r.roomy = wanted && r.packed == nil && r.gpu == nil }
