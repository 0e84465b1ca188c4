package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/launch"
)

// A countFunc asks a host how many ranks it takes.
type countFunc = func(context.Context, hostfile.Host) (int, error)

// deviceCounter counts a host's "gpu"s or "cpu"s, or with "auto" its GPUs if it has any.
// Of the ranks' variables in env, those that hide GPUs apply.
func deviceCounter(c *cli.Context, device string, env []string) (countFunc, error) {
	settings, err := readSettings(c, env...)
	if err != nil {
		return nil, err
	}
	env = slices.DeleteFunc(slices.Clone(env), func(variable string) bool { return !strings.HasPrefix(variable, "CUDA_") })
	return func(ctx context.Context, host hostfile.Host) (int, error) {
		visit := *c
		visit.Context = ctx
		report, err := examineOn(&visit, settings, []hostfile.Share{{Host: host, Count: 1}}, env...)
		if err != nil {
			return 0, err
		}
		switch found := report.Hosts[0]; {
		case device != "cpu" && len(found.CUDA.GPUs) > 0:
			return len(found.CUDA.GPUs), nil
		case device != "gpu":
			return found.Cores, nil
		default:
			otherwise := "--device auto"
			if c.Command.Name == "launch" {
				otherwise = "--ranks-per-host auto"
			}
			why := cmp.Or(found.CUDA.Failure, "install NVIDIA's driver there, or use "+otherwise)
			return 0, &launch.HostError{Host: host.Name, Err: fmt.Errorf("it has no GPU: %s", why)}
		}
	}, nil
}

func countOnEach(ctx context.Context, hosts []hostfile.Host, count countFunc) ([]int, error) {
	counts := make([]int, len(hosts))
	var visits errgroup.Group
	visits.SetLimit(64)
	for i, host := range hosts {
		visits.Go(func() (err error) {
			counts[i], err = count(ctx, host)
			return err
		})
	}
	return counts, visits.Wait()
}

// oneForEachGPU gives each host as many ranks as it has GPUs. A job that heals asks
// a host when it first answers, and any other asks them all now.
func oneForEachGPU(c *cli.Context, job *launch.Job) error {
	count, err := deviceCounter(c, "gpu", nil)
	if err != nil {
		return err
	}
	if job.Healing != nil {
		job.Healing.Count = count
		return nil
	}
	var hosts []hostfile.Host
	for _, share := range job.Shares {
		hosts = append(hosts, share.Host)
	}
	counts, err := countOnEach(c.Context, hosts, count)
	for i, n := range counts {
		job.Shares[i].First, job.Shares[i].Count = hostfile.Size(job.Shares[:i]), n
	}
	return err
}
