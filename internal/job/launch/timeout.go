package launch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/goclust/goclust/internal/sys/awake"
)

// surveyTime bounds how long a job whose time is up may take to say where its ranks are.
const surveyTime = statusTime + time.Second

// TimeoutError says that a job was ended by its [Job.Timeout].
type TimeoutError struct {
	Limit time.Duration
}

func (e *TimeoutError) Error() string {
	return fmt.Sprintf("the job timed out after %v; if it needs longer, raise --timeout (MPIEXEC_TIMEOUT)", e.Limit)
}

// ExitCode is that of timeout(1).
func (e *TimeoutError) ExitCode() int { return 124 }

// timeUp tells a running job that it is about to be ended. The job closes the
// channel that it receives once it has had its say.
type timeUp chan chan struct{}

// withTimeout ends the context of run once this process has been running for limit.
func withTimeout(ctx context.Context, limit time.Duration, run func(context.Context, timeUp) error) error {
	if limit <= 0 {
		return run(ctx, nil)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	warning, stopped := make(timeUp), make(chan struct{})
	timedOut := &TimeoutError{limit}
	go func() {
		defer close(stopped)
		if runFor(ctx, limit) {
			warning.send(ctx)
			cancel(timedOut)
		}
	}()
	err := run(ctx, warning)
	cancel(nil)
	<-stopped
	if err == nil && errors.Is(context.Cause(ctx), timedOut) { // ranks that exit with 0 when told to stop have not finished
		return timedOut
	}
	return err
}

// runFor reports whether this process ran for limit before ctx ended. It counts in short
// steps, since a suspension uses up one, where a limit of package awake would lose an eighth.
func runFor(ctx context.Context, limit time.Duration) bool {
	step := min(max(limit/32, time.Millisecond), time.Second)
	for left := limit; left > 0; {
		began := time.Now()
		select {
		case <-time.After(min(step, left)):
			left -= min(time.Since(began), 2*step)
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// send does not wait for a job whose ranks are not running.
func (t timeUp) send(ctx context.Context) {
	said := make(chan struct{})
	select {
	case t <- said:
	default:
		return
	}
	ctx, cancel := awake.WithTimeout(ctx, surveyTime)
	defer cancel()
	select {
	case <-said:
	case <-ctx.Done():
	}
}

// reportAtTimeout says where the ranks are, if the job's time is up before ctx ends.
func (l *launcher) reportAtTimeout(ctx context.Context, survey func() string) {
	select {
	case said := <-l.timeUp:
		defer close(said)
		if report := survey(); report != "" {
			l.stdio.notice("when the time ran out, %s", report)
		}
	case <-ctx.Done():
	}
}

// survey returns "" unless the ranks use the library.
func (r *run) survey() string {
	if !r.heartbeats.Load() {
		return ""
	}
	if job := r.askInTurn(r.hosts); job.ID != "" {
		return job.String()
	}
	return "no rank could say where it was, so some had not reached ranks.Join, or all had closed the job or were frozen"
}

func (k *keeper) survey() string {
	if job := k.status(); len(job.Findings) > 0 {
		return job.String()
	}
	return ""
}
