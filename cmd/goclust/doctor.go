package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"github.com/goclust/goclust/cmd/goclust/internal/doctor"
	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch"
	"github.com/goclust/goclust/internal/sys/cure"
	"github.com/goclust/goclust/internal/sys/plural"
	"github.com/goclust/goclust/ranks"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:  "doctor",
		Usage: "check hosts and the links between them, and say how to cure what is wrong",
		Description: "Checks ssh, architecture, SIMD, cores, memory, limits and GPUs on each host, and the\n" +
			"link, latency and bandwidth of each pair. Under a scheduler it checks that job's\n" +
			"hosts. Paste the output into a bug report: it holds no secret.",
		Flags:  slices.Concat([]cli.Flag{hostsFlag(), hostFlag(), binaryFlag(), jsonFlag(), secretFileFlag()}, linkFlags()),
		Action: runDoctor,
	}
}

func runDoctor(c *cli.Context) error {
	if c.Args().Present() {
		return usageErrorf(c, "unexpected argument %q; name a host file with --hosts", c.Args().First())
	}
	os.Unsetenv(jobenv.Trace) // each of its many jobs would write over the file
	settings, err := readSettings(c)
	if err != nil {
		return err
	}
	var report doctor.Report
	if isRank() {
		err = inJob(c, func(ctx context.Context, comm *ranks.Comm) (err error) {
			host := doctor.Survey(version(), engine.Kernels()).WithRDMA(settings)
			seen, probe := surveyGPUs()
			if report, err = doctor.Examine(ctx, comm, host); err == nil {
				err = report.ExamineGPUs(ctx, comm, seen, probe)
			}
			return err
		})
	} else {
		report, err = visitHosts(c, settings)
	}
	if err != nil || len(report.Hosts) == 0 { // of a job's ranks, the first has the report
		return err
	}
	report.Diagnose(settings)
	if c.Bool("json") {
		err = json.NewEncoder(c.App.Writer).Encode(report)
	} else {
		fmt.Fprintf(c.App.Writer, "%s\n\n", strings.Join(append(versionLines(), settings.Environ()...), "\n"))
		err = report.Print(c.App.Writer)
	}
	if n := report.Fatal(); err == nil && n > 0 {
		return fmt.Errorf("found %s that would stop a job; the report has the cures", plural.Of(n, "problem"))
	}
	return err
}

// visitHosts examines each host by itself, so that one failure hides no other,
// and then the links between those that answered.
func visitHosts(c *cli.Context, settings jobenv.Settings) (doctor.Report, error) {
	list, err := hostsOrAllocation(c)
	if err != nil {
		return doctor.Report{}, err
	}
	printWarnings(c, list)
	hosts := list.Hosts
	if len(hosts) == 0 {
		hosts = []hostfile.Host{{Name: "localhost", Slots: 1}}
	}

	report := doctor.Report{Hosts: make([]doctor.Host, len(hosts))}
	var visits errgroup.Group
	visits.SetLimit(64)
	for i, host := range hosts {
		visits.Go(func() error {
			h := &report.Hosts[i]
			if alone, err := examineOn(c, settings, []hostfile.Share{{Host: host, Count: 1}}); err != nil {
				*h = doctor.FailedHost(withoutHostName(err))
			} else {
				*h = alone.Hosts[0]
			}
			h.Name, h.Ranks = host.Name, host.Slots
			return nil
		})
	}
	_ = visits.Wait() // failures are in the report

	var shares []hostfile.Share
	first := 0
	for i, host := range hosts {
		if report.Hosts[i].Failure == "" {
			count := max(1, len(report.Hosts[i].CUDA.GPUs))
			shares, first = append(shares, hostfile.Share{Host: host, First: first, Count: count}), first+count
		}
	}
	if len(shares) == 1 {
		shares[0].Count = max(2, first)
	}
	if len(shares) > 0 {
		together, err := examineOn(c, settings, shares)
		report.Pairs, report.GPURanks = together.Pairs, together.GPURanks
		if err != nil {
			report.Fail("links", err)
		}
	}
	return report, c.Err()
}

func withoutHostName(err error) error {
	if ofHost, ok := errors.AsType[*launch.HostError](err); ok {
		return ofHost.Err
	}
	return err
}

// examineOn runs this command as a job, and returns what its rank 0 reports.
func examineOn(c *cli.Context, settings jobenv.Settings, shares []hostfile.Share, env ...string) (doctor.Report, error) {
	settings.StallTimeout = cmp.Or(settings.StallTimeout, time.Minute)
	var stdout, stderr bytes.Buffer
	err := launch.Run(c.Context, launch.Job{
		Shares: shares, Programs: []launch.Program{{Args: []string{launch.Self, "doctor", "--json"}}}, Binaries: repeatedValues(c, "binary"),
		Env: append(settings.Environ(), env...), LostAfter: settings.LostAfter, Stdout: &stdout, Stderr: &stderr,
	})
	// A report that holds problems comes with a failing status.
	var report doctor.Report
	if json.Unmarshal(stdout.Bytes(), &report) == nil && len(report.Hosts) > 0 {
		return report, nil
	}
	// A rank's own last words say more than its status does.
	lines := strings.Split(strings.TrimSpace(stderr.String()), "\n")
	said, ours := strings.CutPrefix(lines[len(lines)-1], "goclust: ")
	if _, exited := errors.AsType[*launch.RankError](err); exited && ours {
		err = cure.Decode(said)
	}
	return report, cmp.Or(err, cure.Add(errors.New("its goclust gave no report"), "build every binary from the same source"))
}
