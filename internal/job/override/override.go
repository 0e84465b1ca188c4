// Package override lets tests replace what ranks.Join would take from the
// process, so that one process can stand in for a whole cluster.
package override

import (
	"context"
	"net"
	"time"
)

// Settings are the replacements. A zero field replaces nothing.
type Settings struct {
	Listener net.Listener          // for rank 0, which closes it
	Host     func(rank int) string // the name of each rank's host
	NoEager  bool                  // every send waits for its receive
	Hidden   bool                  // from "goclust status"

	// DeadlockAfter ends a job that has no StallTimeout, once ranks have waited
	// for each other in a cycle for this long.
	DeadlockAfter time.Duration
}

type key struct{}

// With returns a context that gives s to ranks.Join.
func With(ctx context.Context, s Settings) context.Context { return context.WithValue(ctx, key{}, s) }

// From returns what With put in ctx, if anything.
func From(ctx context.Context) Settings {
	s, _ := ctx.Value(key{}).(Settings)
	return s
}
