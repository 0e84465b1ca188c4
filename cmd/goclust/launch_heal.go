package main

import (
	"net"
	"os"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/internal/job/jobenv"
)

// healFlags are for the commands whose jobs can take in newcomers.
func healFlags() []cli.Flag { return healFlagsWith("true") }

func healFlagsWith(byDefault string) []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: jobenv.Flag(jobenv.Heal), DefaultText: byDefault,
			Usage: "start with the hosts that answer, start lost ranks again, and follow the host file [$" + jobenv.Heal + "]"},
		&cli.StringFlag{Name: jobenv.Flag(jobenv.RetryAfter), EnvVars: []string{jobenv.RetryAfter}, DefaultText: jobenv.DefaultRetryAfter.String(),
			Usage: "start a lost rank again after this `DURATION`, doubled each time that its host fails again"},
		&cli.StringFlag{Name: jobenv.Flag(jobenv.Accept), EnvVars: []string{jobenv.Accept}, DefaultText: "none",
			Usage: `let machines that have your secret "goclust join" at ` + "`ADDR`" + ` on rank 0's host, such as :7070`},
	}
}

// acceptAddress returns --accept as HOST:PORT, or "" if it is not given. An empty
// HOST, as after a bare port, means every interface.
func acceptAddress(c *cli.Context) (string, error) {
	return parseAccept(c, c.String(jobenv.Flag(jobenv.Accept)))
}

func parseAccept(c *cli.Context, text string) (string, error) {
	if text == "" {
		return "", nil
	}
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = "", text
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", usageErrorf(c, "--accept takes HOST:PORT or a port, such as :7070, not %q", text)
	}
	return net.JoinHostPort(host, port), nil
}

// inHealingJob reports whether this rank's launcher starts lost ranks again.
func inHealingJob() bool { return launcherClient() != nil && os.Getenv(jobenv.Heal) == "true" }
