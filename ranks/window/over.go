package window

import (
	"context"
	"errors"
	"fmt"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/ranks"
)

// OverSlice is [New] with the program's own memory as this rank's part, which
// keeps its values. Once [Window.Close] has returned, nothing touches it again.
// Other ranks may call New, [Over] or OverSlice.
//
// No other process can map that memory, so ranks of the same host too reach it
// through this rank's library. New is faster for them.
func OverSlice[T any](ctx context.Context, c *ranks.Comm, local []T) (*Window[T], error) {
	if _, err := elem.TypeOf[T](); err != nil {
		return New[T](ctx, c, 0) // which reports it, where ViewOf would panic
	}
	return Over[T](ctx, c, ranks.ViewOf(local))
}

// Over is [OverSlice] for a View, whose memory may be a GPU's. That must stay
// allocated until [Window.Close]. Over, [Window.Fence] and Close wait for the
// stream of local; other ranks' accesses do not.
func Over[T any](ctx context.Context, c *ranks.Comm, local ranks.View) (*Window[T], error) {
	return create[T](ctx, c, source{}, new(elem.SpanOf(local)))
}

// borrow takes the program's memory as this rank's part.
func (w *core) borrow(ctx context.Context, parent *p2p.Group, local *elem.Span) error {
	if !w.takes(local.Type) {
		return fmt.Errorf("the View is of %v but the window of %v; use one type for both", local.Type, w.typ)
	}
	if local.Layout != nil {
		return errors.New("the View has gaps, which a part cannot; pass the whole array, and choose elements with Window.Part")
	}
	w.lent = *local
	w.lent.Type = w.typ
	return parent.AwaitStream(ctx, local.GPU)
}
