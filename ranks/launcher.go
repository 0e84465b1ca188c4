package ranks

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/goclust/goclust/ranks/internal/control"
)

const (
	// watchAfter spares the launcher the ranks that reach rank 0 in the usual time.
	watchAfter = 250 * time.Millisecond
	// tracingTime is how long the launcher has to learn that rank 0 has ended.
	tracingTime = time.Second
	// cascadeWindow is how long a fault is taken for a result of the one before it.
	cascadeWindow = 2 * time.Second
	// tellingTime is the most by which the launcher may delay the news of a fault.
	tellingTime = 250 * time.Millisecond
)

const beforeMeeting = "before the ranks had met, "

// watchEnds implements control.Config.WatchEnds. Only the launcher can know of a
// rank that ends before it joins.
func (j *job) watchEnds(ctx context.Context, ended func(rank int, text string)) {
	if j.origin.launcher == nil {
		return
	}
	j.tasks.Go(func() {
		if j.rank != 0 {
			sleep(ctx, watchAfter)
			if ctx.Err() != nil {
				return
			}
		}
		if end := j.origin.launcher.AwaitEnd(ctx); end != nil && end.Rank < j.origin.place.Size {
			ended(end.Rank, beforeMeeting+end.Text)
		}
	})
}

// traceHangUp corrects the error of a Join in which rank 0 hung up because it had
// heard of another's end, just as this rank arrived.
func (j *job) traceHangUp(ctx context.Context, err error) {
	lost, ok := errors.AsType[*control.LostError](err)
	if !ok || !lost.HungUp || j.origin.launcher == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, tracingTime)
	defer cancel()
	if end := j.origin.launcher.AwaitEnd(ctx); end != nil && end.Rank != 0 {
		lost.Text = beforeMeeting + end.Text
	}
}

// tellLauncher has the lowest of the other ranks say which one a failure began
// with. That must be done before a call fails here, since the program may then exit.
func (j *job) tellLauncher(n control.Notice) {
	if j.origin.launcher == nil || j.control == nil || len(n.Ranks) != 1 || n.Orderly {
		return
	}
	fresh := time.Since(j.lastFault) > cascadeWindow
	j.lastFault = time.Now()
	if !fresh {
		return
	}
	others := slices.DeleteFunc(j.control.Live(), func(rank int) bool { return rank == n.Ranks[0] })
	if len(others) > 0 && others[0] == j.rank {
		ctx, cancel := context.WithTimeout(j.life, min(tellingTime, j.watchdog.cfg.LostAfter/4))
		defer cancel()
		j.origin.launcher.Suspect(ctx, n.Ranks[0])
	}
}
