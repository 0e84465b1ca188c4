// Command comm measures "goclust bench comm" beside Open MPI and MPICH, whose
// folders $OPENMPI_HOME and $MPICH_HOME name, and prints a Markdown table. They
// take turns in every round, so that a machine whose speed drifts treats
// them alike. It needs a C compiler, and uses only this host.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
)

// A row is one case on one link.
type row struct {
	job
	timed   timed
	plotted bool

	// micros holds, for each library, the median of each round.
	micros [libraryCount][]float64
}

// A job is one start of a library's benchmark, which times a group of cases.
type job struct {
	link  string
	ranks int
	group string
}

// stretch lengthens a job whose ranks never wait for each other. In a short
// batch, each might finish within one time slice, and not count the others'.
func (j job) stretch() float64 {
	if j.group == "random" && j.link == "shm" {
		return 8
	}
	return 1
}

// timed names a line of a benchmark's output.
type timed struct {
	op    string
	bytes int
}

const kib, mib = 1 << 10, 1 << 20

func allRows() []*row {
	var rows []*row
	add := func(group, op string, bytes, ranks int, plotted bool) {
		rows = append(rows,
			&row{job: job{"tcp", ranks, group}, timed: timed{op, bytes}, plotted: plotted},
			&row{job: job{"shm", ranks, group}, timed: timed{op, bytes}, plotted: plotted})
	}
	add("p2p", "pingpong", 8, 2, true)
	add("p2p", "pingpong", 16*kib, 2, false)
	add("p2p", "pingpong", 4*mib, 2, true)
	add("halo", "halo8", 512, 2, false)
	add("halo", "halo8", 8*kib, 2, true)
	add("halo", "halo8", 128*kib, 2, false)
	add("halo", "halo32", 32*kib, 2, false)
	add("halo", "halo24", 384*kib, 2, false)
	add("halo", "halo512", 32*kib, 2, false)
	add("halo", "halo512", 2*mib, 2, false)
	add("allreduce", "allreduce", 8, 2, false)
	add("allreduce", "allreduce", 16*kib, 2, true)
	add("allreduce", "allreduce", mib, 2, true)
	add("big", "allreduce", 64*mib, 2, true)
	add("alltoall", "alltoall", kib, 2, false)
	add("alltoall", "alltoall", mib, 2, true)
	add("allreduce", "allreduce", 16*kib, 12, true)
	add("allreduce", "allreduce", mib, 12, false)
	for _, op := range []string{"broadcast", "reduce", "reducescatter", "scan", "gather", "scatter", "allgather"} {
		add("others", op, 16*kib, 2, false)
		add("others", op, mib, 2, false)
	}
	add("rma", "get", mib, 2, true)
	add("rma", "put", mib, 2, true)
	add("random", "random", kib, 12, true)
	for _, op := range []string{"putpatch", "getpatch", "addpatch"} {
		for _, bytes := range []int{8 * kib, 128 * kib, mib} {
			add("patch", op, bytes, 2, false)
			add("own", "own"+op, bytes, 2, false)
		}
	}
	slices.SortStableFunc(rows, func(a, b *row) int { return strings.Compare(b.link, a.link) })
	return rows
}

func main() {
	var (
		goclust = flag.String("goclust", "bin/goclust", "the program to measure")
		only    = flag.String("only", "", `run only the rows that match this regular expression, such as "shm allreduce"`)
		rounds  = flag.Int("rounds", 5, "how often each library runs each row")
		seconds = flag.Float64("seconds", 0.15, "how long a case is timed in a round")
		plot    = flag.String("plot", "", "write an SVG plot of the main rows to this file")
		library = flag.Bool("libmpi", false, "run MPICH's binary on goclust's MPI library, beside the Go API and MPICH")
	)
	flag.Parse()
	log.SetFlags(0)
	if err := run(*goclust, *only, *plot, max(1, *rounds), *seconds, *library); err != nil {
		log.Fatal(err)
	}
}

func run(goclust, only, plot string, rounds int, seconds float64, withLibmpi bool) error {
	pattern, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	rows := slices.DeleteFunc(allRows(), func(r *row) bool { return !pattern.MatchString(r.link + " " + r.name()) })
	if len(rows) == 0 {
		return fmt.Errorf(`no row matches %q; rows have names like "tcp ping-pong 8 B"`, only)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dir, err := os.MkdirTemp("", "goclust-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	libraries, err := prepare(ctx, goclust, dir, withLibmpi)
	if err != nil {
		return err
	}
	if err := measure(ctx, libraries, rows, rounds, seconds); err != nil {
		return err
	}
	if withLibmpi {
		fmt.Print(libmpiTable(rows))
		return nil
	}
	fmt.Print(table(rows))
	if plot == "" {
		return nil
	}
	return os.WriteFile(plot, []byte(svg(rows)), 0o644)
}

// measure fills in the rows. A peer that fails or hangs only misses that round.
func measure(ctx context.Context, libraries [libraryCount]library, rows []*row, rounds int, seconds float64) error {
	var jobs []job
	for _, r := range rows {
		if !slices.Contains(jobs, r.job) {
			jobs = append(jobs, r.job)
		}
	}
	for _, j := range jobs {
		for round := range rounds {
			for turn := range libraries {
				i := (round + turn) % libraryCount
				if libraries[i] == nil {
					continue
				}
				medians, err := libraries[i].time(ctx, j, seconds*j.stretch())
				if err != nil {
					err = fmt.Errorf("%s, %s on %d ranks over %s: %w", libraryNames[i], j.group, j.ranks, j.link, err)
					if i != mpich && i != openMPI || ctx.Err() != nil {
						return err
					}
					log.Print(err)
				}
				for _, r := range rows {
					if median, ok := medians[r.timed]; ok && r.job == j {
						r.micros[i] = append(r.micros[i], median)
					}
				}
			}
		}
	}
	return nil
}
