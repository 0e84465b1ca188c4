package ranks

import (
	"context"

	"github.com/goclust/goclust/internal/messaging/p2p"
)

// WithoutSpin returns a context for calls that run beside a computation. A call
// usually polls for a few milliseconds before it sleeps, which answers soonest
// but takes a core. With this context it sleeps as soon as it must wait.
func WithoutSpin(ctx context.Context) context.Context { return p2p.WithoutSpin(ctx) }
