package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"math"
	"net"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/jobsecret"
	"github.com/goclust/goclust/ranks"
)

const (
	// noticeTime is how long join waits for a server before it says that it does.
	noticeTime = time.Second
	// mostRetries, in units of --retry-after, is the longest pause, and the stay after which pauses begin afresh.
	mostRetries = 32
)

func joinCommand() *cli.Command {
	return &cli.Command{
		Name:      "join",
		Usage:     "lend this machine to a serve or chat that has --accept",
		ArgsUsage: "ADDR",
		Description: "It needs the server's secret, in " + jobenv.Secret + ", --secret-file or ~/.config/goclust/secret,\n" +
			"and neither sshd nor the model. It waits for a server that is not up, and comes back\n" +
			"after a loss or a restart. On SIGTERM or Ctrl-C it hands its share over, and ends.",
		Flags: slices.Concat(resourceFlags(), []cli.Flag{
			drainFlag("on a signal, take at most this `DURATION` to hand over"),
			&cli.DurationFlag{Name: jobenv.Flag(jobenv.RetryAfter), EnvVars: []string{jobenv.RetryAfter}, Value: jobenv.DefaultRetryAfter,
				Usage: "come back after this `DURATION`, doubled each time that the stay was short"},
			secretFileFlag(),
		}, settingFlags()),
		Action: runJoin,
	}
}

// joinAddress also reads the flags after it, where the library stops.
func joinAddress(c *cli.Context) (string, error) {
	if !c.Args().Present() {
		return "", usageErrorf(c, "name the server's --accept address, as in: goclust join node1:7070")
	}
	before, _ := scanFlags(c.Command, typedArgs(c))
	after, rest := scanFlags(c.Command, c.Args().Tail())
	if rest < c.NArg()-1 { // which may be the secret, and is not repeated
		return "", usageErrorf(c, "join takes one address, and its own flags; give the secret in %s or a file", jobenv.Secret)
	}
	if err := refuseRepeated(c, append(before, after...)); err != nil {
		return "", err
	}
	for _, use := range after {
		if use.name() == "help" {
			return "", usageErrorf(c, "put --help before the address")
		}
		if err := c.Set(use.name(), use.value); err != nil {
			return "", usageErrorf(c, "invalid value %q for --%s: %v", use.value, use.name(), err)
		}
	}
	addr := c.Args().First()
	candidates := jobenv.SplitList(addr)
	malformed := func(candidate string) bool {
		host, port, _ := net.SplitHostPort(candidate)
		number, err := strconv.ParseUint(port, 10, 16)
		return host == "" || err != nil || number == 0
	}
	if len(candidates) == 0 || slices.ContainsFunc(candidates, malformed) {
		return "", usageErrorf(c, "the address is HOST:PORT, as the server prints it, such as node1:7070")
	}
	return addr, nil
}

func runJoin(c *cli.Context) error {
	addr, err := joinAddress(c)
	if err != nil {
		return err
	}
	unit := c.Duration(jobenv.Flag(jobenv.RetryAfter))
	if unit <= 0 {
		return usageErrorf(c, "--retry-after must be more than 0")
	}
	if err := checkDrain(c); err != nil {
		return err
	}
	config, err := joinConfig(c)
	if err != nil {
		return err
	}
	// The usual cure is to make a secret, which would not be the server's.
	path := jobsecret.Path(config.SecretFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && os.Getenv(jobenv.Secret) == "" {
		return fmt.Errorf("join needs the server's secret; copy its file to %s, with mode 600, or set %s", path, jobenv.Secret)
	}
	config.Addr, config.Newcomer = addr, true
	if err := checkResources(c); err != nil {
		return err
	}
	for pause := unit; ; pause = min(2*pause, mostRetries*unit) {
		comm, err := awaitServer(c.Context, config)
		began := time.Now()
		switch {
		case err == nil:
			fmt.Fprintf(c.App.ErrWriter, "joined the server on %s as %s\n", comm.Member(0).Host, comm.Member(comm.Rank()))
			err = follow(c.Context, c, comm)
		case c.Err() == nil && !errors.Is(err, ranks.ErrRankLost):
			return err
		}
		if c.Err() != nil {
			return nil
		}
		if time.Since(began) > mostRetries*unit {
			pause = unit
		}
		if err == nil {
			err = errors.New("the server has stopped")
		}
		log.Printf("%v; joining again in %v", err, pause)
		if !wait(c.Context, pause) {
			return nil
		}
	}
}

// awaitServer has no limit but ctx.
func awaitServer(ctx context.Context, config *ranks.Config) (*ranks.Comm, error) {
	ctx, cancel := context.WithTimeout(ctx, math.MaxInt64/2) // or Join would set one of its own
	defer cancel()
	defer time.AfterFunc(noticeTime, func() {
		log.Printf("waiting for a server at %s; that must be its --accept address, with no firewall in the way", config.Addr)
	}).Stop()
	return ranks.Join(ctx, config)
}
