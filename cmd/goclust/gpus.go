package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/launch"
)

// oneForEachGPU gives each host as many ranks as it has GPUs. A job that heals asks
// a host when it first answers, and any other asks them all now.
func oneForEachGPU(c *cli.Context, job *launch.Job) error {
	settings, err := readSettings(c)
	if err != nil {
		return err
	}
	count := func(ctx context.Context, host hostfile.Host) (int, error) {
		visit := *c
		visit.Context = ctx
		report, err := examineOn(&visit, settings, []hostfile.Share{{Host: host, Count: 1}})
		if err != nil {
			return 0, err
		}
		found := report.Hosts[0].CUDA
		if len(found.GPUs) == 0 {
			why := cmp.Or(found.Failure, "install NVIDIA's driver there, or use --device auto")
			return 0, &launch.HostError{Host: host.Name, Err: fmt.Errorf("it has no GPU: %s", why)}
		}
		return len(found.GPUs), nil
	}
	if job.Healing != nil {
		job.Healing.Count = count
		return nil
	}
	shares := job.Shares
	var visits errgroup.Group
	visits.SetLimit(64)
	for i := range shares {
		visits.Go(func() (err error) {
			shares[i].Count, err = count(c.Context, shares[i].Host)
			return err
		})
	}
	err = visits.Wait()
	for i := 1; i < len(shares); i++ {
		shares[i].First = shares[i-1].First + shares[i-1].Count
	}
	return err
}
