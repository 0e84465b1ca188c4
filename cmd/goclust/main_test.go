package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch"
)

// probeCommand is a command that runs on ranks. Each one leaves a file in --dir.
func probeCommand() *cli.Command {
	return &cli.Command{
		Name:  "probe",
		Flags: append(placementFlags(), &cli.StringFlag{Name: "dir", Required: true}),
		Action: func(c *cli.Context) error {
			if launched, err := relaunch(c); launched {
				return err
			}
			return os.WriteFile(c.String("dir")+"/rank"+os.Getenv(jobenv.Rank)+"of"+os.Getenv(jobenv.Size), nil, 0o600)
		},
	}
}

func TestMain(m *testing.M) {
	launch.ServeIfAgent()
	if len(os.Args) > 1 && os.Args[1] == "probe" {
		os.Exit(report(os.Stderr, run(context.Background(), []*cli.Command{probeCommand()}, os.Args, os.Stdout)))
	}
	m.Run()
}

// commandLine runs goclust in this process.
func commandLine(t *testing.T, args ...string) (stdout, stderr string, status int) {
	var out, errOut strings.Builder
	status = report(&errOut, run(t.Context(), append(commands(), probeCommand()), append([]string{"goclust"}, args...), &out))
	return out.String(), errOut.String(), status
}

func TestMistakesGetOneLine(t *testing.T) {
	for line, want := range map[string]string{
		"lunch":                                       `unknown command "lunch"; see "goclust --help"`,
		"--loud":                                      "-loud",
		"version now":                                 `"now"`,
		"probe":                                       `"dir"`,
		"probe --dir . --ranks 0":                     "from 1",
		"launch":                                      "name a program",
		"launch --loud true":                          `see "goclust launch --help"`,
		"launch -n two true":                          `"two"`,
		"launch -n -1 true":                           "from 1",
		"launch --hosts absent true":                  "host file absent",
		"launch --hosts a,b true":                     "--host a,b",
		"launch --hosts f --host a true":              "not both",
		"launch --host a[ --dry-run":                  "bracket",
		"launch -H a -n 2 --dry-run":                  "--oversubscribe",
		"launch -x NOT_SET_HERE true":                 "NOT_SET_HERE=VALUE",
		"launch -x GOCLUST_RANK=1 true":               "sets this variable itself",
		"launch --lost-after 5 true":                  "such as 30s",
		"launch --ports 9-1 true":                     "7000-7099",
		"launch --compress zip true":                  "auto",
		"launch --stall-timeout x true":               "GOCLUST_STALL_TIMEOUT",
		"launch -x GOCLUST_LINKS=a true":              `unknown link "a"`,
		"bench model -m m --ranks 2 --links tpc":      `unknown link "tpc"`,
		"chat -m a -m b":                              "--model is given twice",
		"serve -m a/x.gguf -m b/X.gguf":               "two models are named",
		"serve -m a --draft b --draft c":              "twice for one model",
		"serve -m a --alias b,":                       "not empty",
		"serve -m a --allow-origin localhost":         "a scheme and a host",
		"serve -m a --allow-origin http://a/b":        "a scheme and a host",
		"serve -m a --tls-key k":                      "needs --tls-cert",
		"serve -m a --accept here":                    "HOST:PORT",
		"chat -m a --drain -1s":                       "0 or more",
		"join":                                        "goclust join node1:7070",
		"join node1":                                  "HOST:PORT",
		"join :7070":                                  "HOST:PORT",
		"join a:1 a-secret":                           "GOCLUST_SECRET",
		"join a:1 --memory much":                      "--memory",
		"join -t 1 a:1 -t 2":                          "--threads is given twice",
		"join a:1 --retry-after 0s":                   "more than 0",
		"join a:1 --links tpc":                        `unknown link "tpc"`,
		"serve -m a --top-p 2":                        "top-p",
		"generate -m m -p=a --p b":                    "--prompt is given twice",
		"generate -m m --json --json=false":           "--json is given twice",
		"bench model -m m --memory 1GiB -memory 2GiB": "--memory is given twice",
		"launch --hosts a --hosts b true":             "--hosts is given twice",
		"cache --json list":                           `put the flags after "list"`,
		"doctor hosts":                                "--hosts",
		"launch --binary absent true":                 "--binary",
	} {
		stdout, stderr, status := commandLine(t, strings.Fields(line)...)
		if status == 0 || stdout != "" || !strings.HasPrefix(stderr, "goclust: ") || !strings.Contains(stderr, want) || strings.Count(stderr, "\n") != 1 {
			t.Errorf("%s: got status %d, stdout %q and stderr %q; want one line with %q", line, status, stdout, stderr, want)
		}
	}
}

func TestHelpAndVersion(t *testing.T) {
	for line, want := range map[string]string{
		"":              "launch",
		"help launch":   "--dry-run",
		"launch --help": "--dry-run",
		"version":       runtime.Version(),
	} {
		if stdout, stderr, status := commandLine(t, strings.Fields(line)...); status != 0 || stderr != "" || !strings.Contains(stdout, want) {
			t.Errorf("%q: got status %d, stdout %q and stderr %q", line, status, stdout, stderr)
		}
	}
}

func TestReport(t *testing.T) {
	for _, c := range []struct {
		err    error
		rank   string
		text   string
		status int
	}{
		{errors.Join(errors.New("a"), errors.New("b")), "", "goclust: a; b\n", 1},
		{fmt.Errorf("a: %w", cli.Exit("b", 7)), "", "goclust: a: b\n", 7},
		{cli.Exit("", jobenv.ExitPeerFailed), "1", "", jobenv.ExitPeerFailed},
		{&launch.Interrupted{Signal: syscall.SIGINT}, "", "goclust: interrupted by SIGINT\n", 130},
		{&launch.Interrupted{Signal: syscall.SIGINT}, "1", "", 130},
	} {
		for _, name := range []string{jobenv.Rank, jobenv.Host, jobenv.Agent} {
			t.Setenv(name, c.rank)
		}
		var out strings.Builder
		if status := report(&out, c.err); status != c.status || out.String() != c.text {
			t.Errorf("got %q and %d, want %q and %d", &out, status, c.text, c.status)
		}
	}
}
