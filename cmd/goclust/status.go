package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/internal/job/status"
	"github.com/goclust/goclust/internal/messaging/stall"
	"github.com/goclust/goclust/internal/sys/plural"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:  "status",
		Usage: "show what your running jobs wait for, and the state of their hosts",
		Description: "Asks each of your jobs that has a rank or its launcher on this machine who waits for\n" +
			"whom, in which call and at which line, on all of its hosts. For serve and chat it\n" +
			"adds the state of each host, and recent events.",
		Flags:  []cli.Flag{&cli.BoolFlag{Name: "json", Usage: "print a line of JSON for each job"}},
		Action: showStatus,
	}
}

func showStatus(c *cli.Context) error {
	if c.Args().Present() {
		return usageErrorf(c, "unexpected argument %q", c.Args().First())
	}
	jobs, err := status.Find(c.Context)
	if err != nil {
		return err
	}
	if len(jobs) == 0 && !c.Bool("json") {
		_, err = fmt.Fprintln(c.App.Writer, "no job of yours with several ranks is running on this machine; ask where it was launched, or on one of its hosts")
	}
	for i := 0; i < len(jobs) && err == nil; i++ {
		if c.Bool("json") {
			err = json.NewEncoder(c.App.Writer).Encode(jobs[i])
		} else {
			err = printJob(c.App.Writer, jobs[i])
		}
	}
	return err
}

func printJob(w io.Writer, job status.Job) error {
	title := "job " + job.ID
	now := cmp.Or(job.Time, time.Now())
	if job.Size > 0 {
		title += fmt.Sprintf(": %s, %s, up %v, process %d on %s",
			job.Program, plural.Of(job.Size, "rank"), age(job.Started, now), job.PID, cmp.Or(job.Host, "this machine"))
	}
	if job.Hosts != nil { // they and their events tell of the ranks that are gone, which may be thousands
		job.Findings = slices.DeleteFunc(job.Findings, func(f stall.Finding) bool { return f.State == stall.Gone })
	}
	_, err := fmt.Fprintf(w, "%s\n%s\n%s", title, job.String(), describeCluster(job.Cluster, now))
	return err
}

// shownEvents are the latest. The JSON has them all.
const shownEvents = 10

func describeCluster(cluster status.Cluster, now time.Time) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	if len(cluster.Hosts) > 0 {
		fmt.Fprintln(table, "hosts:")
	}
	for _, h := range cluster.Hosts {
		var details []string
		var ranks []string
		for _, rank := range h.Ranks {
			ranks = append(ranks, fmt.Sprint("rank ", rank))
		}
		if ranks != nil {
			details = append(details, strings.Join(ranks, ", "))
		}
		if h.Why != "" {
			details = append(details, strings.Map(printable, h.Why))
		}
		if h.RetryAt.After(now) {
			details = append(details, fmt.Sprint("next try in ", age(now, h.RetryAt)))
		}
		fmt.Fprintf(table, "  %s\t%s for %v\t%s\n", strings.Map(printable, h.Name), h.State, age(h.Since, now), strings.Join(details, "; "))
	}
	if len(cluster.Events) > 0 {
		fmt.Fprintln(table, "events:")
	}
	for _, e := range cluster.Events[max(0, len(cluster.Events)-shownEvents):] {
		fmt.Fprintf(table, "  %v ago\t%s\t%s\n", age(e.At, now), strings.Map(printable, e.Host), strings.Map(printable, e.Text))
	}
	_ = table.Flush() // into memory
	return text.String()
}

func age(since, now time.Time) time.Duration { return max(0, now.Sub(since)).Round(time.Second) }
