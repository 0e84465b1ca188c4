// Package bench holds the measurements of "goclust bench".
package bench

import (
	"context"
	"io"
	"math"
	"slices"
	"time"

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
	{"halo", (*commBench).halos},
	{"patch", (*commBench).patches},
	{"own", (*commBench).patchesOverSlices},
}

// GPUGroups are the groups that have cases for a GPU.
const GPUGroups = "p2p,allreduce,big,alltoall,rma"

// CommGroups returns the names of all groups of cases.
func CommGroups() (names []string) {
	for _, group := range commGroups {
		names = append(names, group.name)
	}
	return names
}

// CommOptions say what Comm measures.
type CommOptions struct {
	Groups  []string
	Seconds float64 // for a case
	OnGPUs  bool
	Report  func(Timing) error // called on rank 0, after each case
	Log     io.Writer
}

// Timing is the result of one case.
type Timing struct {
	Op     string  `json:"op"`
	Bytes  int     `json:"bytes"`
	Median float64 `json:"median_us"`
	Min    float64 `json:"min_us"`
}

// commBench times batches of operations on one rank.
type commBench struct {
	comm     *ranks.Comm
	src, dst []byte  // each starts as float32 ones
	budget   float64 // seconds for a case
	report   func(Timing) error
}

// Comm measures messages, collectives and windows. Every rank calls it.
func Comm(ctx context.Context, comm *ranks.Comm, opts CommOptions) error {
	b := &commBench{comm: comm, budget: opts.Seconds, report: opts.Report}
	length := 4 << 20
	if slices.Contains(opts.Groups, "big") {
		length = bigAllReduceBytes
	}
	if slices.Contains(opts.Groups, "alltoall") {
		length = max(length, comm.Size()<<20)
	}
	ones := slices.Repeat([]float32{1}, length/4)
	b.src, b.dst = elem.SpanOf(ones).Bytes, elem.SpanOf(slices.Clone(ones)).Bytes
	if opts.OnGPUs {
		return b.onGPUs(ctx, opts.Groups, opts.Log)
	}
	for _, group := range commGroups {
		if slices.Contains(opts.Groups, group.name) {
			if err := group.run(b, ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// measure times op, which every rank repeats, and has rank 0 report it.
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
	if b.comm.Rank() != 0 {
		return nil
	}
	slices.Sort(micros)
	return b.report(Timing{name, bytes, micros[len(micros)/2], micros[0]})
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
