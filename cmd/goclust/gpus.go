package main

import (
	"cmp"
	"fmt"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"github.com/goclust/goclust/internal/job/hostfile"
)

// oneForEachGPU asks each host how many GPUs it has, and gives it as many ranks.
func oneForEachGPU(c *cli.Context, shares []hostfile.Share) error {
	settings, err := readSettings(c)
	if err != nil {
		return err
	}
	var visits errgroup.Group
	visits.SetLimit(64)
	for i, share := range shares {
		visits.Go(func() error {
			report, err := examineOn(c, settings, []hostfile.Share{{Host: share.Host, Count: 1}})
			if err != nil {
				return err
			}
			found := report.Hosts[0].CUDA
			if shares[i].Count = len(found.GPUs); shares[i].Count == 0 {
				return fmt.Errorf("host %s has no GPU: %s", share.Host.Name, cmp.Or(found.Failure, "install NVIDIA's driver there, or use --device auto"))
			}
			return nil
		})
	}
	err = visits.Wait()
	for i := 1; i < len(shares); i++ {
		shares[i].First = shares[i-1].First + shares[i-1].Count
	}
	return err
}
