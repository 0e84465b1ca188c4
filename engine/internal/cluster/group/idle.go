package group

import (
	"context"
	"fmt"
	"time"

	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/engine/internal/weights/transfer"
)

// Idle is for the function that Lead runs. It waits for wake, or for a reason to
// arrange the model again, which it returns.
func (m *Model) Idle(ctx context.Context, wake <-chan struct{}) error {
	var lookAgain <-chan time.Time
	if m.rewrite.tried != "" {
		if m.rewrite.rewritten(m.Weights.CopyState()) {
			return fmt.Errorf("the model's file %w", transfer.ErrChanged)
		}
		lookAgain = time.After(settledAfter / 2)
	}
	watched, stop := stage.Watch(ctx, m.comm)
	defer stop()
	select {
	case <-lookAgain:
		return stage.Health(ctx, m.comm)
	case <-wake:
		return stage.Health(ctx, m.comm) // calls may come too often for the watch to see anything
	case <-watched.Done():
		return context.Cause(watched)
	}
}

// A rewriteWatch follows a model's file that could not be loaded. Its zero value follows none.
type rewriteWatch struct {
	tried, seen string // states of the file
	since       time.Time
}

// settledAfter is how long a file must rest before it counts as written.
const settledAfter = time.Second

// rewritten reports whether the file is not the one that was tried, and has come to rest.
func (w *rewriteWatch) rewritten(state string) bool {
	if state != w.seen {
		w.seen, w.since = state, time.Now()
	}
	return state != w.tried && time.Since(w.since) >= settledAfter
}
