package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/ranks"
)

// commGroup is some cases that --cases names together.
type commGroup struct {
	name string
	run  func(*commBench, context.Context) error
}

// commGroups has a twin for MPI, in test/bench/comm/testdata/mpibench.c.
var commGroups = []commGroup{
	{"p2p", (*commBench).pingPongs},
	{"allreduce", (*commBench).allReduces},
	{"big", (*commBench).bigAllReduce},
	{"alltoall", (*commBench).allToAlls},
	{"barrier", (*commBench).barrier},
	{"others", (*commBench).otherCollectives},
	{"rma", (*commBench).oneSided},
	{"random", (*commBench).randomAccess},
}

const gpuGroups = "p2p,allreduce,big,alltoall,rma"

func benchCommCommand() *cli.Command {
	var names []string
	for _, group := range commGroups {
		names = append(names, group.name)
	}
	return &cli.Command{
		Name:  "comm",
		Usage: "measure messages, collectives and windows between ranks",
		Flags: append(jobFlags(),
			&cli.StringFlag{Name: "cases", Value: strings.Join(names, ","), Usage: "run the groups of cases in `LIST`"},
			&cli.Float64Flag{Name: "seconds", Value: 0.15, Usage: "time each case for about `S` seconds"},
			&cli.StringFlag{Name: "device", Value: "cpu", Usage: "keep the buffers in the memory of `DEVICE`: cpu, or cuda for the groups " + gpuGroups},
			jsonFlag(),
		),
		Action: func(c *cli.Context) error {
			chosen := strings.Split(c.String("cases"), ",")
			switch device := strings.ToLower(c.String("device")); {
			case device == "cuda" && c.IsSet("cases"):
				names = strings.Split(gpuGroups, ",")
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

// commBench times batches of operations on one rank.
type commBench struct {
	comm     *ranks.Comm
	src, dst []byte  // each starts as float32 ones
	budget   float64 // seconds for a case
	out      io.Writer
	json     bool
}

func benchComm(ctx context.Context, c *cli.Context, comm *ranks.Comm, chosen []string) error {
	b := &commBench{comm: comm, budget: c.Float64("seconds"), out: c.App.Writer, json: c.Bool("json")}
	length := 4 << 20
	if slices.Contains(chosen, "big") {
		length = bigAllReduceBytes
	}
	if slices.Contains(chosen, "alltoall") {
		length = max(length, comm.Size()<<20)
	}
	ones := slices.Repeat([]float32{1}, length/4)
	b.src, b.dst = elem.SpanOf(ones).Bytes, elem.SpanOf(slices.Clone(ones)).Bytes
	if comm.Rank() == 0 {
		b.describe(c.App.ErrWriter)
	}
	if strings.EqualFold(c.String("device"), "cuda") {
		return b.onGPUs(ctx, chosen, c.App.ErrWriter)
	}
	for _, group := range commGroups {
		if slices.Contains(chosen, group.name) {
			if err := group.run(b, ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *commBench) describe(log io.Writer) {
	if b.comm.Size() == 1 {
		fmt.Fprintln(log, "1 rank, so nothing is sent; add --ranks 2 or --hosts FILE")
	} else {
		fmt.Fprintf(log, "%d ranks; rank 0 reaches %v over %s\n", b.comm.Size(), b.comm.Member(1), b.comm.Link(1))
	}
	if !b.json {
		fmt.Fprintf(b.out, "%-14s %10s %12s %12s\n", "op", "bytes", "median µs", "min µs")
	}
}

// measure times op, which every rank repeats, and has rank 0 print a line.
// scale turns the time of one op into the time to report.
func (b *commBench) measure(ctx context.Context, name string, bytes int, scale float64, op func() error) error {
	const batches = 15
	if _, err := b.batch(ctx, op, 1); err != nil { // connects, and faults pages in
		return err
	}
	repeats := 1
	for ; ; repeats *= 2 {
		took, err := b.batch(ctx, op, repeats)
		if err != nil {
			return err
		}
		if took >= b.budget/batches/2 && (repeats >= 4 || bytes >= 1<<20) {
			break
		}
	}
	var micros []float64
	for spent := 0.0; len(micros) < batches && (len(micros) < 3 || spent < b.budget); {
		took, err := b.batch(ctx, op, repeats)
		if err != nil {
			return err
		}
		spent += took
		micros = append(micros, math.Round(took/float64(repeats)*scale*1e9)/1e3)
	}
	slices.Sort(micros)
	return b.print(commTiming{name, bytes, micros[len(micros)/2], micros[0]})
}

// batch returns the seconds that the slowest rank takes to repeat op.
func (b *commBench) batch(ctx context.Context, op func() error, repeats int) (float64, error) {
	if err := collectives.Barrier(ctx, b.comm); err != nil {
		return 0, err
	}
	start := time.Now()
	for range repeats {
		if err := op(); err != nil {
			return 0, err
		}
	}
	took := []float64{time.Since(start).Seconds()}
	err := collectives.AllReduce(ctx, b.comm, took, took, ranks.Max)
	return took[0], err
}

type commTiming struct {
	Op     string  `json:"op"`
	Bytes  int     `json:"bytes"`
	Median float64 `json:"median_us"`
	Min    float64 `json:"min_us"`
}

func (b *commBench) print(t commTiming) (err error) {
	switch {
	case b.comm.Rank() != 0:
	case b.json:
		err = json.NewEncoder(b.out).Encode(t)
	default:
		_, err = fmt.Fprintf(b.out, "%-14s %10d %12.3f %12.3f\n", t.Op, t.Bytes, t.Median, t.Min)
	}
	return err
}
