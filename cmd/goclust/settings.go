package main

import (
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/transport"
)

// settingFlags stand for the variables that all ranks of a job share.
func settingFlags() []cli.Flag {
	return append(linkFlags(), &cli.StringFlag{Name: jobenv.Flag(jobenv.Trace), EnvVars: []string{jobenv.Trace},
		Usage: "write a trace of all ranks' calls to `FILE`, for Perfetto, and print where the time went"})
}

// linkFlags are the settings of how ranks reach each other, and how long they wait.
func linkFlags() []cli.Flag {
	text := func(variable, byDefault, usage string) cli.Flag {
		return &cli.StringFlag{Name: jobenv.Flag(variable), EnvVars: []string{variable}, DefaultText: byDefault, Usage: usage}
	}
	return []cli.Flag{
		text(jobenv.Links, "all", "move data only over the links in `LIST`, such as shm,rdma,tcp,mux"),
		text(jobenv.Interface, "all", "listen only on the interface or subnet `NAME`, such as eth0 or 10.0.0.0/24"),
		text(jobenv.Ports, "any", "listen only on the ports in `RANGE`, such as 7000-7099"),
		&cli.BoolFlag{Name: jobenv.Flag(jobenv.Plaintext), Usage: "on a network that you trust, do not encrypt data between hosts [$" + jobenv.Plaintext + "]"},
		&cli.BoolFlag{Name: jobenv.Flag(jobenv.Encrypt), Usage: "encrypt data on sockets within a host too, whatever --plaintext says [$" + jobenv.Encrypt + "]"},
		text(jobenv.Compress, "auto", "compress data between hosts `WHEN`: auto, on or off"),
		text(jobenv.RDMA, "found by itself", "for RDMA, use the devices and settings in `LIST`, such as mlx5_0:1,gid=3,mtu=1024"),
		text(jobenv.StallAfter, jobenv.DefaultStallAfter.String(), "say who waits for whom after this `DURATION`"),
		text(jobenv.StallTimeout, "never", "end a job that has stalled for this `DURATION`"),
		text(jobenv.LostAfter, jobenv.DefaultLostAfter.String(), "give up on a rank or host that is silent for this `DURATION`"),
	}
}

func secretFileFlag() cli.Flag {
	return &cli.StringFlag{Name: jobenv.Flag(jobenv.SecretFile), EnvVars: []string{jobenv.SecretFile}, DefaultText: "~/.config/goclust/secret",
		Usage: "under a scheduler, or to accept or join, read the job's secret from `FILE`"}
}

// readSettings checks them all, so that a mistake is told before any rank starts.
// A flag comes first, then what -x gives the ranks, then our own variable.
func readSettings(c *cli.Context, given ...string) (jobenv.Settings, error) {
	s, err := jobenv.Settings{}.Filled(func(variable string) string {
		value := os.Getenv(variable)
		flag := jobenv.Flag(variable)
		if c.IsSet(flag) && c.String(flag) != value {
			// Or a flag that turns a setting off would only uncover the variable.
			os.Unsetenv(variable)
			return c.String(flag)
		}
		for _, assignment := range given {
			if text, ok := strings.CutPrefix(assignment, variable+"="); ok {
				value = text
			}
		}
		return value
	})
	if err == nil {
		var endpoint link.Endpoint
		if endpoint, err = link.NewEndpoint(transportConfig(s)); err == nil {
			return s, endpoint.Close()
		}
	}
	return s, usageErrorf(c, "%v", err)
}

func transportConfig(s jobenv.Settings) transport.Config {
	return transport.Config{Links: s.Links, Interface: s.Interface, Ports: s.Ports, Plaintext: s.Plaintext, Encrypt: s.Encrypt, Compress: s.Compress, RDMA: s.RDMA}
}
