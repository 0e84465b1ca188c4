// Start measures how long a job takes to start and end: an empty one beside Open
// MPI and MPICH, and ever larger ones that do one allreduce. Run it from the
// module's root, with OPENMPI_HOME and MPICH_HOME naming the peers' folders.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/goclust/goclust/test/bench/internal/figure"
)

const source = "./test/bench/start"

var rounds = flag.Int("rounds", 7, "the number of timed runs of each job, after one that warms up")

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	if *rounds < 1 {
		return fmt.Errorf("-rounds is %d; give 1 or more", *rounds)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dir, err := os.MkdirTemp("", "goclust-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if _, err := execute(ctx, "env", "CGO_ENABLED=0", "go", "build", "-o", dir, "./cmd/goclust", source+"/rank"); err != nil {
		return err
	}
	ours := func(n int, args ...string) *job {
		launch := []string{filepath.Join(dir, "goclust"), "launch", "-n", strconv.Itoa(n), filepath.Join(dir, "rank")}
		return &job{name: "goclust", ranks: n, argv: append(launch, args...)}
	}
	peers, err := mpiJobs(ctx, dir, 12)
	if err != nil {
		return err
	}
	if err := compare(ctx, append([]*job{ours(12)}, peers...)); err != nil {
		return err
	}
	return scale(ctx, []*job{ours(25, "sum"), ours(64, "sum"), ours(128, "sum"), ours(256, "sum")})
}

// job is a command line, and how its runs went.
type job struct {
	name   string
	ranks  int
	argv   []string
	ms     []float64
	output string // of the last run
}

func (j *job) times() string {
	return fmt.Sprintf("%.0f (%.0f to %.0f)", figure.Median(j.ms), slices.Min(j.ms), slices.Max(j.ms))
}

// mpiJobs returns each MPI as it comes, and with its search for networks turned off.
func mpiJobs(ctx context.Context, dir string, n int) ([]*job, error) {
	var jobs []*job
	for _, mpi := range []struct{ name, home, launcher, tuning string }{
		{"Open MPI", "OPENMPI_HOME", "mpirun --allow-run-as-root --oversubscribe",
			"--mca pml ob1 --mca btl sm,self --mca osc sm --mca coll basic,self,libnbc --mca accelerator null --mca mpi_yield_when_idle 1"},
		{"MPICH", "MPICH_HOME", "mpiexec", "-genv MPIR_CVAR_CH4_NETMOD ofi -genv FI_PROVIDER shm -genv MPIR_CVAR_ENABLE_GPU 0"},
	} {
		home := os.Getenv(mpi.home)
		if home == "" {
			log.Printf("%s is left out, since %s is not set", mpi.name, mpi.home)
			continue
		}
		program := filepath.Join(dir, mpi.home)
		if _, err := execute(ctx, "env", "OMPI_CC=cc", "MPICH_CC=cc", filepath.Join(home, "bin/mpicc"), "-O2", "-Wl,-rpath,"+filepath.Join(home, "lib"),
			"-o", program, source+"/testdata/empty.c"); err != nil {
			return nil, err
		}
		launcher, tail := strings.Fields(mpi.launcher), []string{"-n", strconv.Itoa(n), program}
		launcher[0] = filepath.Join(home, "bin", launcher[0])
		jobs = append(jobs,
			&job{name: mpi.name, argv: slices.Concat(launcher, tail)},
			&job{name: mpi.name + ", tuned", argv: slices.Concat(launcher, strings.Fields(mpi.tuning), tail)})
	}
	return jobs, nil
}

// interleave runs the jobs in turn, so that a change in the machine's load hits all alike.
func interleave(ctx context.Context, jobs []*job) error {
	for round := range 1 + *rounds {
		for _, j := range jobs {
			start := time.Now()
			var err error
			if j.output, err = execute(ctx, j.argv...); err != nil {
				return err
			}
			if round > 0 {
				j.ms = append(j.ms, time.Since(start).Seconds()*1e3)
			}
		}
	}
	return nil
}

func compare(ctx context.Context, jobs []*job) error {
	if err := interleave(ctx, jobs); err != nil {
		return err
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "EMPTY JOB OF %d\tMS (RANGE)\tTIMES GOCLUST'S\n", jobs[0].ranks)
	for _, j := range jobs {
		fmt.Fprintf(w, "%s\t%s\t%.1f\n", j.name, j.times(), figure.Median(j.ms)/figure.Median(jobs[0].ms))
	}
	return w.Flush()
}

func scale(ctx context.Context, jobs []*job) error {
	if err := interleave(ctx, jobs); err != nil {
		return err
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "\nRANKS\tMS (RANGE)\tMS A RANK\tMEDIAN RANK'S MIB\tRANK 0'S MIB")
	for _, j := range jobs {
		peaks := make([]float64, j.ranks)
		for line := range strings.Lines(j.output) {
			var rank, kib int
			if _, err := fmt.Sscan(line, &rank, &kib); err != nil {
				return fmt.Errorf("a rank printed %q: %w", line, err)
			}
			peaks[rank] = float64(kib) / 1024
		}
		fmt.Fprintf(w, "%d\t%s\t%.2f\t%.1f\t%.1f\n", j.ranks, j.times(), figure.Median(j.ms)/float64(j.ranks), figure.Median(peaks), peaks[0])
	}
	return w.Flush()
}

func execute(ctx context.Context, argv ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return string(out), nil
}
