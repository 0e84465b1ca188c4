package stage

import (
	"context"
	"errors"

	"github.com/goclust/goclust/ranks"
)

// Health returns the error with which a Comm has failed, if it has.
func Health(ctx context.Context, c *ranks.Comm) error {
	_, err := ranks.SendRecv(ctx, c, c.Rank(), healthTag, []byte(nil), c.Rank(), healthTag, nil)
	return err
}

// Watch returns a context that also ends when a Comm fails, with that cause.
func Watch(ctx context.Context, c *ranks.Comm) (_ context.Context, stop func()) {
	watched, cancel := context.WithCancelCause(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, err := ranks.Recv(ranks.Idle(watched), c, ranks.AnySource, neverTag, []byte(nil))
		cancel(err)
	}()
	return watched, func() {
		cancel(errors.New("no longer watched"))
		<-done
	}
}
