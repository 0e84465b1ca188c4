package ranks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/ranks/internal/control"
)

// Leave takes this process out of the job, and closes all of its Comms, without
// waiting for the other ranks. To them it is lost: their Comms that hold it fail
// with [ErrRankLost], even with its last messages unread, and they can Shrink.
// Close then returns nil.
//
// If [Config.Hosts] had this process start the others, it waits for them to exit.
func (c *Comm) Leave(ctx context.Context) error {
	if t := c.group.Trace; t != nil {
		defer t.Other().End()
	}
	j := c.job
	if j.stopped.Load() && !j.left.Load() {
		return c.group.Explain("Leave", ErrClosed)
	}
	again := j.left.Swap(true)
	j.stop(control.ErrOrderly)
	if again {
		return nil
	}
	return c.group.Explain("Leave", j.finish(ctx, nil))
}

// unwinding returns why the calling goroutine's deferred calls run, unless it has
// simply returned. recover could tell too, but would lose the panic's stack.
func unwinding() error {
	stack := make([]uintptr, 16)
	for frames, more := runtime.CallersFrames(stack[:runtime.Callers(2, stack)]), true; more; {
		var frame runtime.Frame
		switch frame, more = frames.Next(); frame.Function {
		case "runtime.gopanic":
			return errors.New("it panicked")
		case "runtime.Goexit":
			return errors.New("its goroutine was stopped, as by t.Fatal")
		}
	}
	return nil
}

// lingerTime is how long a rank gives others to finish on a part of the job
// that has outlived the whole.
const lingerTime = 2 * time.Second

// leave ends this rank's part in the job. err is how Close's barrier on c went.
func (j *job) leave(ctx context.Context, c *Comm, err error) error {
	switch {
	case j.control == nil:
	case err == nil:
		j.control.Finish()
		select {
		case <-j.control.Ended():
		case <-c.group.Failed():
		case <-ctx.Done():
			c.Revoke(fmt.Errorf("its Close was interrupted: %w", p2p.Ended(ctx)))
		}
		err = c.group.Err()
	case j.partShrunk.Load() && errors.Is(err, ErrRankLost):
		// To leave at once would fail the last calls that others make on that part.
		j.control.Finish()
		select {
		case <-j.control.Ended():
		case <-time.After(lingerTime):
		case <-ctx.Done():
		}
	}
	j.stop(err)
	return j.finish(ctx, err)
}

// finish follows stop. err is how the job ended.
func (j *job) finish(ctx context.Context, err error) error {
	return cmp.Or(j.origin.finish(ctx, err), j.tracer.failure())
}

// stop releases everything. The control plane goes first, so that the others
// know why the connections close.
func (j *job) stop(why error) {
	j.stopOnce.Do(func() {
		j.stopped.Store(true)
		j.stopPulse()
		j.end(ErrClosed)
		if j.control != nil {
			j.control.Close(why)
		}
		j.tasks.Wait()
		if j.engine != nil {
			j.engine.Close()
		}
		j.tracer.stop(why)
		j.endpoint.Close()
	})
}
