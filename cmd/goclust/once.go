package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch"
	"github.com/goclust/goclust/internal/job/launchrpc"
	"github.com/goclust/goclust/internal/job/scheduler"
	"github.com/goclust/goclust/ranks"
)

// Where ranks share one terminal or log, only one of them prints a job's error.
// Pods and ranks started by hand have a log each, so there they all do.

const (
	// speakingTime lets one rank print before the exit of another makes a launcher kill it.
	speakingTime = time.Second
	// turnTime is longer than any launcher takes to stop a job after a failure.
	turnTime = 4 * time.Second
	// signalSpread is how much later than another rank this one may get a job's signal.
	signalSpread = 500 * time.Millisecond
)

// ownPlace is good even if the variables are not, which Join then reports.
func ownPlace() scheduler.Place {
	place, _ := scheduler.Detect(os.Getenv)
	return place
}

// isRank reports whether this process was started as one rank of a job.
func isRank() bool { return ownPlace().Launcher != scheduler.None }

// launcherClient returns nil unless goclust started this rank.
func launcherClient() *launchrpc.Client { return launchrpc.Inherited(ownPlace()) }

// keepQuiet ends a rank whose failure another one reports.
func keepQuiet(ctx context.Context) error {
	if ownPlace().Launcher != scheduler.Goclust {
		wait(ctx, speakingTime)
	}
	return cli.Exit("", followerStatus())
}

// followerStatus tells our own launcher to blame another rank. Others would only pass it on.
func followerStatus() int {
	if ownPlace().Launcher == scheduler.Goclust {
		return jobenv.ExitPeerFailed
	}
	return 1
}

// wait reports whether d passed before ctx ended.
func wait(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// tellOnce leaves a job's error to one rank to print. All ranks learn the
// cause, so that is the first one left.
func tellOnce(ctx context.Context, comm *ranks.Comm, err error) error {
	if err == nil || !ownPlace().SharesOutput() {
		return err
	}
	speaker, lost := 0, errors.Is(err, ranks.ErrRankLost)
	op, named := errors.AsType[*ranks.OpError](err)
	if named && lost {
		for slices.ContainsFunc(op.Peers, func(m ranks.Member) bool { return m.Rank == speaker }) {
			speaker++
		}
	}
	switch {
	case comm.Member(comm.Rank()).Rank != speaker:
		return keepQuiet(ctx)
	case errors.Is(err, ranks.ErrRevoked) && launch.TellsOfSignal(err) && !wait(ctx, signalSpread):
		return context.Cause(ctx)
	case named && op.Op == "Follow": // the ranks have shrunk, so the launcher no longer blames those lost
		return err
	case lost:
		return cli.Exit(err, followerStatus())
	}
	return err
}

// tellInTurn is tellOnce for ranks that never met, and so cannot know whether
// their error is everyone's. Rank 0 speaks at once, as does a newcomer. Others do
// only if the job is still there when their turn comes: first one on each host, then the rest.
func tellInTurn(ctx context.Context, err error) error {
	place := ownPlace()
	lost := errors.Is(err, ranks.ErrRankLost)
	_, wholeHost := errors.AsType[jobenv.HostError](err)
	turn := turnTime
	switch {
	case !place.SharesOutput() || (place.Rank == 0 || place.Newcomer) && !lost:
		return err
	case place.Rank == 0:
		return cli.Exit(err, followerStatus())
	case lost || wholeHost && place.LocalRank != 0:
		return keepQuiet(ctx)
	case place.LocalRank != 0:
		turn *= 2
	}
	if !wait(ctx, turn) {
		return keepQuiet(ctx)
	}
	return err
}
