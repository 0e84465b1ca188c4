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
	if c.Args().Present() {
		return usageErrorf(c, "unexpected argument %q; quote text that has spaces", c.Args().First())
	}
	if launched, err := relaunch(c); launched {
		return err
	}
	return inJob(c, work)
}

func spansHosts(comm *ranks.Comm) bool {
	return comm.Member(0).Host != comm.Member(comm.Size()-1).Host
}

// inJob runs work as one rank of the job that this process is in.
func inJob(c *cli.Context, work func(ctx context.Context, comm *ranks.Comm) error) error {
	s, err := readSettings(c)
	if err != nil {
		return err
	}
	comm, err := ranks.Join(c.Context, &ranks.Config{
		SecretFile: c.String(jobenv.Flag(jobenv.SecretFile)), Transport: transportConfig(s),
		StallAfter: s.StallAfter, StallTimeout: s.StallTimeout, LostAfter: s.LostAfter,
	})
	if err != nil {
		return tellInTurn(c.Context, err)
	}
	if err = work(c.Context, comm); err != nil {
		comm.Revoke(err)
	}
	err = cmp.Or(err, comm.Close(c.Context))
	return tellOnce(c.Context, comm, err)
}
