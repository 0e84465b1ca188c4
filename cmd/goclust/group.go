package main

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/ranks"
)

// closingTime is what the ranks get to end in, once the time to drain has passed.
const closingTime = 5 * time.Second

// groupFlags is generatingFlags for the commands whose ranks come and go.
func groupFlags(own ...cli.Flag) []cli.Flag {
	return slices.Concat(generatingFlags(own...), healFlags())
}

func drainFlag(usage string) cli.Flag {
	return &cli.DurationFlag{Name: "drain", EnvVars: []string{"GOCLUST_DRAIN"}, Value: usualDrain, Usage: usage}
}

func checkDrain(c *cli.Context) error {
	if c.Duration("drain") < 0 {
		return usageErrorf(c, "--drain must be 0 or more")
	}
	return nil
}

// onGroup is onRanks for a job whose ranks come and go. It runs first on rank 0, and has
// the others follow. A signal ends signalled; c.Context then lasts until giveUp is called.
func onGroup(c *cli.Context, first func(signalled context.Context, comm *ranks.Comm, giveUp func()) error) error {
	if err := checkDrain(c); err != nil {
		return err
	}
	if _, err := acceptAddress(c); err != nil {
		return err
	}
	if launched, err := startRanks(c); launched || err != nil {
		return err
	}
	config, err := groupConfig(c)
	if err != nil {
		return err
	}
	signalled := c.Context
	comm, err := ranks.Join(signalled, config)
	switch {
	case err != nil && ownPlace().Newcomer && signalled.Err() != nil:
		return nil // it has nothing to hand over
	case err != nil:
		return tellInTurn(signalled, err)
	}
	working, cancel := context.WithCancelCause(context.WithoutCancel(signalled))
	defer cancel(nil)
	c.Context = working
	if comm.Rank() == 0 {
		err = first(signalled, comm, func() { cancel(context.Cause(signalled)) })
		err = closeJob(working, comm, err)
	} else {
		err = follow(signalled, c, comm)
	}
	return tellOnce(working, comm, err)
}

func inGroup(ctx context.Context, c *cli.Context, comm *ranks.Comm, work func(*engine.Group) error) error {
	opts, _ := modelOptions(c, comm)
	if comm.Size() > 1 || inHealingJob() || c.String(acceptFlag) != "" {
		leaveThreadFree(cmp.Or(opts.Threads, cores))
	}
	g, err := engine.NewGroup(ctx, comm, opts)
	if err != nil {
		return err
	}
	err = work(g)
	return cmp.Or(err, g.Close(ctx))
}

// cores is as it was before leaveThreadFree, which a process that joins again calls again.
var cores = runtime.GOMAXPROCS(0)

// follow is the part of every rank but 0, up to closing comm. After a signal it hands over and
// leaves, or if the whole job was signalled, computes while rank 0 drains.
func follow(signalled context.Context, c *cli.Context, comm *ranks.Comm) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(signalled))
	defer cancel()
	drain := c.Duration("drain")
	// The others survive a rank's death, where its error would end them.
	defer context.AfterFunc(signalled, func() {
		if wait(ctx, drain+closingTime) {
			_ = syscall.Kill(os.Getpid(), syscall.SIGTERM) // no longer caught
		}
	})()
	err := inGroup(ctx, c, comm, func(g *engine.Group) error {
		left := make(chan struct{})
		stay := context.AfterFunc(signalled, func() {
			defer close(left)
			// If rank 0 drains too, it should be the first to stop.
			patience, cancel := context.WithTimeout(ctx, drain+signalSpread)
			defer cancel()
			_ = g.Leave(patience) // it leaves in any case, and Follow tells of a failure
		})
		err := g.Follow(ctx)
		if !stay() {
			<-left
		}
		return err
	})
	if err != nil && comm.IsNewcomer() { // the job ran without it, and must not end for it
		return cmp.Or(err, comm.Leave(ctx), comm.Close(ctx))
	}
	return closeJob(ctx, comm, err)
}
