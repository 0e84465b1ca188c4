package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/internal/job/status"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:  "status",
		Usage: "show what your running jobs wait for",
		Description: "Asks each of your jobs that has a rank or its launcher on this machine who waits for\n" +
			"whom, in which call and at which line, on all of its hosts.",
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
	if job.Size > 0 {
		title += fmt.Sprintf(": %s, %d ranks, up %v, process %d on %s",
			job.Program, job.Size, time.Since(job.Started).Round(time.Second), job.PID, cmp.Or(job.Host, "this machine"))
	}
	_, err := fmt.Fprintf(w, "%s\n%s\n", title, job.String())
	return err
}
