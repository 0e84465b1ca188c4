package launch

import (
	"context"
	"errors"
	"fmt"

	"github.com/goclust/goclust/internal/sys/cure"
	"github.com/goclust/goclust/internal/sys/plural"
)

// A shell or a dynamic loader exits with these if it cannot run, or cannot find, a program.
const (
	exitCannotRun = 126
	exitNotFound  = 127
)

// runWithRestarts runs a job that does not heal, and runs all of it again after each
// failure, up to its MaxRestarts. Every start has new agents and a new secret.
func runWithRestarts(ctx context.Context, job Job, warning timeUp) error {
	var input *replay
	if job.MaxRestarts > 0 {
		input = newReplay(job.Stdin)
	}
	var runID string
	for restarts := 0; ; restarts++ {
		r, err := newRun(job)
		if err != nil {
			return err
		}
		if restarts == 0 {
			runID = r.plan.RunID
		}
		r.plan.RunID, r.plan.Restarts = runID, restarts
		r.timeUp, r.stdio.replay = warning, input

		err = r.runIntoFiles(ctx)
		switch {
		case err == nil, job.MaxRestarts == 0, ctx.Err() != nil, !r.failedByItself(err):
			return err
		case restarts == job.MaxRestarts:
			return fmt.Errorf("gave up after %s: %w", plural.Of(restarts, "restart"), err)
		}
		if obstacle := r.obstacleToRestart(err); obstacle != nil {
			r.sayBetweenStarts(ctx, "the job is not started again, since %v", obstacle)
			return err
		}
		r.sayBetweenStarts(ctx, "%v", err)
		r.sayBetweenStarts(ctx, "the job starts again (restart %d of %d)", restarts+1, job.MaxRestarts)
	}
}

// failedByItself is false of a job that could not start, and of one that the user or our own files ended.
func (r *run) failedByItself(err error) bool {
	return r.ranksRan(err) && !r.quit && !r.stdio.broken.Load()
}

// ranksRan is false if a host could not start its ranks.
func (r *run) ranksRan(err error) bool {
	_, refused := errors.AsType[*HostError](err)
	return r.started && !refused
}

func (r *run) obstacleToRestart(err error) error {
	if rank, ok := errors.AsType[*RankError](err); ok && (rank.Status == exitCannotRun || rank.Status == exitNotFound) {
		return fmt.Errorf("status %d means that a program or library is missing or cannot run", rank.Status)
	}
	if r.stdio.replay.overflow.Load() {
		return cure.Add(fmt.Errorf("rank 0 has been sent more than the %d MiB of input that are kept", maxReplay>>20), "give it a file, as in <FILE")
	}
	return nil
}

// sayBetweenStarts is a notice that gives way to an interruption, if nothing reads stderr.
func (r *run) sayBetweenStarts(ctx context.Context, format string, args ...any) {
	fmt.Fprintf(abandonable{r.job.Stderr, ctx.Done()}, "goclust: "+format+"\n", args...)
}
