package hub

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"
)

const (
	maxAttempts = 5 // in a row that gain nothing
	// quietWait is the longest wait that the user is not told of.
	quietWait = 5 * time.Second
)

// transient is a failure that another attempt may not meet.
type transient struct {
	error
	retryAfter time.Duration // as the server asks
}

func (t *transient) Unwrap() error { return t.error }

// retry repeats attempt while it fails in a transient way. If gained is not
// nil, it counts the work done, and an attempt that adds to it starts the count
// again: a bad link may take many connections to carry a large file.
func (s settings) retry(ctx context.Context, attempt func() error, gained *int64) error {
	var best int64
	for failures := 1; ; failures++ {
		err := attempt()
		failure, ok := errors.AsType[*transient](err)
		if gained != nil && *gained > best {
			best, failures = *gained, 1
		}
		if !ok || failures == maxAttempts {
			return err
		}
		if failure.retryAfter > quietWait {
			slog.Warn(fmt.Sprintf("%v (waiting until then)", err))
		}
		if err := sleep(ctx, max(s.firstPause<<(failures-1), failure.retryAfter)); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
