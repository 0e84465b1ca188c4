package ranks

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/messaging/p2p"
)

// Finish is [Comm.Close] for a program that has dealt with the loss of ranks, or with a
// Revoke, and has gone on in other Comms. Neither is an error here: it leaves the job
// once every rank that is still in it has done the same. c is the Comm from [Join].
func (c *Comm) Finish(ctx context.Context) error {
	if unwinding() != nil || c.job.left.Load() {
		return c.Close(ctx) // which does not wait then
	}
	c = c.lineage.latest()
	if t := c.group.Trace; t != nil {
		defer t.Collective(0).End()
	}
	j := c.job
	switch {
	case !c.lineage.whole:
		return c.group.Explain("Finish", errors.New("this Comm is not the whole job; call it on the one from Join"))
	case j.stopped.Load():
		return c.group.Explain("Finish", ErrClosed)
	}
	j.stopPulse()
	// While c works, meeting on it shows up a rank that is in another collective.
	err := c.group.Meet(ctx, frame.Close)
	if err == nil || errors.Is(err, ErrRankLost) || errors.Is(err, ErrRevoked) {
		err = j.awaitEnd(ctx)
	}
	j.stop(err)
	return c.group.Explain("Finish", j.finish(ctx, err))
}

// awaitEnd returns once no rank needs another.
func (j *job) awaitEnd(ctx context.Context) (err error) {
	if j.control != nil {
		j.control.Finish()
		select {
		case <-j.control.Ended():
		case <-j.life.Done():
		case <-ctx.Done():
			err = fmt.Errorf("its Finish was interrupted: %w", p2p.Ended(ctx))
		}
	}
	return cmp.Or(err, context.Cause(j.life))
}
