package collectives

import (
	"context"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/ranks"
)

// Broadcast copies root's buf into every other rank's, which has the same length.
func Broadcast[B ranks.Buffer](ctx context.Context, c *ranks.Comm, buf B, root int) error {
	return broadcast(blocking(ctx, c), elem.SpanOf(buf), root)
}

// StartBroadcast begins a [Broadcast], which goes on in the background.
func StartBroadcast[B ranks.Buffer](c *ranks.Comm, buf B, root int) *ranks.Request {
	by := starting(c)
	return by.started(broadcast(by, elem.SpanOf(buf), root))
}

func broadcast(by caller, buf elem.Span, root int) error {
	c := by.comm
	if err := checkRoot(c, root); err != nil {
		return reject(c, frame.Broadcast, err)
	}
	count := buf.Len()
	var none elem.Span
	dst, src := &buf, &none
	if c.Rank() == root {
		dst, src = src, dst
	}
	r, err := begin(by, &frame.Call{Collective: frame.Broadcast, Type: buf.Type, Count: uint64(count), Tag: int32(root)}, dst, src)
	if err != nil {
		return err
	}
	r.plan.Broadcast(root, count, buf.Type.Size())
	return r.execute(by, buf.Bytes, nil)
}
