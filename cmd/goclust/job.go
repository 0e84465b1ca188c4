package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/ranks"
)

// jobFlags are shared by the commands that run on ranks.
func jobFlags() []cli.Flag {
	return slices.Concat(placementFlags(), settingFlags(), []cli.Flag{secretFileFlag()})
}

// onRanks runs work on every rank: it starts them if the flags ask for that,
// and else joins the job that this process is in.
func onRanks(c *cli.Context, work func(ctx context.Context, comm *ranks.Comm) error) error {
	if launched, err := startRanks(c); launched || err != nil {
		return err
	}
	return inJob(c, work)
}

// startRanks is relaunch for a command that takes no arguments.
func startRanks(c *cli.Context) (launched bool, err error) {
	if c.Args().Present() {
		return false, usageErrorf(c, "unexpected argument %q; quote text that has spaces", c.Args().First())
	}
	return relaunch(c)
}

func spansHosts(comm *ranks.Comm) bool {
	return comm.Member(0).Host != comm.Member(comm.Size()-1).Host
}

// inJob runs work as one rank of the job that this process is in.
func inJob(c *cli.Context, work func(ctx context.Context, comm *ranks.Comm) error) error {
	config, err := joinConfig(c)
	if err != nil {
		return err
	}
	comm, err := ranks.Join(c.Context, config)
	if err != nil {
		return tellInTurn(c.Context, err)
	}
	err = work(c.Context, comm)
	return tellOnce(c.Context, comm, closeJob(c.Context, comm, err))
}

func joinConfig(c *cli.Context) (*ranks.Config, error) {
	s, err := readSettings(c)
	if err != nil {
		return nil, err
	}
	return &ranks.Config{
		SecretFile: c.String(jobenv.Flag(jobenv.SecretFile)), Transport: transportConfig(s),
		StallAfter: s.StallAfter, StallTimeout: s.StallTimeout, LostAfter: s.LostAfter, Trace: s.Trace,
	}, nil
}

// closeJob tells the other ranks of this one's failure, if it has one.
func closeJob(ctx context.Context, comm *ranks.Comm, failure error) error {
	if failure != nil {
		comm.Revoke(failure)
	}
	return cmp.Or(failure, comm.Close(ctx))
}
