package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/cmd/goclust/internal/bench"
	"github.com/goclust/goclust/ranks"
)

func benchCommCommand() *cli.Command {
	names := bench.CommGroups()
	return &cli.Command{
		Name:  "comm",
		Usage: "measure messages, collectives and windows between ranks",
		Flags: append(jobFlags(),
			&cli.StringFlag{Name: "cases", Value: strings.Join(names, ","), Usage: "run the groups of cases in `LIST`"},
			&cli.Float64Flag{Name: "seconds", Value: 0.15, Usage: "time each case for about `S` seconds"},
			&cli.StringFlag{Name: "device", Value: "cpu", Usage: "keep the buffers in the memory of `DEVICE`: cpu, or cuda for the groups " + bench.GPUGroups},
			jsonFlag(),
		),
		Action: func(c *cli.Context) error {
			chosen := strings.Split(c.String("cases"), ",")
			switch device := strings.ToLower(c.String("device")); {
			case device == "cuda" && c.IsSet("cases"):
				names = strings.Split(bench.GPUGroups, ",")
			case device != "cuda" && device != "cpu":
				return usageErrorf(c, "unknown device %q; use cpu or cuda", c.String("device"))
			}
			for _, name := range chosen {
				if !slices.Contains(names, name) {
					return usageErrorf(c, "unknown case %q; choose among %s", name, strings.Join(names, ", "))
				}
			}
			if seconds := c.Float64("seconds"); !(seconds > 0 && seconds <= 3600) {
				return usageErrorf(c, "--seconds must be above 0 and at most 3600")
			}
			return onRanks(c, func(ctx context.Context, comm *ranks.Comm) error { return benchComm(ctx, c, comm, chosen) })
		},
	}
}

func benchComm(ctx context.Context, c *cli.Context, comm *ranks.Comm, chosen []string) error {
	if comm.Rank() == 0 {
		printBenchHeading(c, comm)
	}
	return bench.Comm(ctx, comm, bench.CommOptions{
		Groups: chosen, Seconds: c.Float64("seconds"), OnGPUs: strings.EqualFold(c.String("device"), "cuda"),
		Report: func(t bench.Timing) error { return printTiming(c, t) }, Log: c.App.ErrWriter,
	})
}

func printBenchHeading(c *cli.Context, comm *ranks.Comm) {
	if comm.Size() == 1 {
		fmt.Fprintln(c.App.ErrWriter, "1 rank, so nothing is sent; add --ranks 2 or --hosts FILE")
	} else {
		fmt.Fprintf(c.App.ErrWriter, "%d ranks; rank 0 reaches %v over %s\n", comm.Size(), comm.Member(1), comm.Link(1))
	}
	if !c.Bool("json") {
		fmt.Fprintf(c.App.Writer, "%-14s %10s %12s %12s\n", "op", "bytes", "median µs", "min µs")
	}
}

func printTiming(c *cli.Context, t bench.Timing) error {
	if c.Bool("json") {
		return json.NewEncoder(c.App.Writer).Encode(t)
	}
	_, err := fmt.Fprintf(c.App.Writer, "%-14s %10d %12.3f %12.3f\n", t.Op, t.Bytes, t.Median, t.Min)
	return err
}
