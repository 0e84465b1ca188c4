package window

import (
	"context"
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
func OverSlice[T ranks.Element](ctx context.Context, c *ranks.Comm, local []T) (*Window[T], error) {
	return Over[T](ctx, c, ranks.ViewOf(local))
}

// Over is [OverSlice] for a View, whose memory may be a GPU's. That must stay
// allocated until [Window.Close]. Over, [Window.Fence] and Close wait for the
// stream of local; other ranks' accesses do not.
func Over[T ranks.Element](ctx context.Context, c *ranks.Comm, local ranks.View) (*Window[T], error) {
	w := new(Window[T])
	w.core.typ, w.core.lent = elem.SpanOf([]T(nil)).Type, elem.SpanOf(local)
	var err error
	switch part := w.core.lent; {
	case part.Type != w.core.typ:
		err = fmt.Errorf("the View is of %v but the window of %v; use one type for both", part.Type, w.core.typ)
	default:
		err = p2p.GroupOf(c).AwaitStream(ctx, part.GPU)
	}
	if err != nil {
		c.Revoke(err)
	} else if err = w.core.open(ctx, c, 0); err == nil {
		return w, nil
	}
	return nil, p2p.GroupOf(c).Explain("NewWindow", cause(err))
}
