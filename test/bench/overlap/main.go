// Command overlap measures how much of an allreduce in the background is hidden behind
// a computation, for two ranks on a gigabit link, beside MPICH's MPI_Iallreduce. Each rank
// has one core, which the computation fills. In the rows with a spare core only rank 0
// computes, and may also use rank 1's. It needs root on Linux, and its traffic stays within
// two network namespaces that it makes.
package main

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/goclust/goclust/test/bench/internal/figure"
	"github.com/goclust/goclust/test/internal/cable"
)

func main() {
	var (
		mib    = flag.Int("mib", 16, "the length of the allreduce")
		rounds = flag.Int("rounds", 5, "how often each row's job runs, in turn with the others")
		times  = flag.Int("times", 3, "the measurements in each job")
		burst  = flag.Int("burst", 128<<10, "the bytes that the shaper may send at once")
		only   = flag.String("rows", "", "a regular expression for the rows to measure")
		rank   = flag.Bool("rank", false, "used by the benchmark itself, to start a rank")
		spare  = flag.Bool("spare", false, "used by the benchmark itself, to keep rank 1 from computing")
	)
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if *rank {
		err = runRank(ctx, *mib, *times, *spare)
	} else {
		err = runAll(ctx, *mib, *rounds, *times, *burst, *only)
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// A row is a library at some settings.
type row struct {
	name    string
	job     func() []*exec.Cmd // the first prints a sample on each line
	samples []sample
}

// A sample is the slower rank's seconds in each way.
type sample struct {
	blocking float64 // the allreduce alone, and the computation is made as long
	both     float64 // from the start of the allreduce, through the computation, to its end
	inCalls  float64 // the part of that in the two calls
}

func runAll(ctx context.Context, mib, rounds, times, burst int, only string) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "overlap")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	link, err := cable.Gigabit(ctx, burst)
	if err != nil {
		return err
	}
	defer link.Close()
	ours, err := ourRows(ctx, link, mib, times)
	if err != nil {
		return err
	}
	theirs, err := mpichRows(ctx, link, dir, mib, times)
	if err != nil {
		return err
	}
	rows := slices.DeleteFunc(append(ours, theirs...), func(r row) bool { return !wanted.MatchString(r.name) })
	for range rounds {
		for i := range rows {
			if err := rows[i].measure(); err != nil {
				return fmt.Errorf("%s: %w", rows[i].name, err)
			}
		}
	}
	report(mib, rows)
	return nil
}

func ourRows(ctx context.Context, link *cable.Cable, mib, times int) ([]row, error) {
	self, err := os.Executable()
	with := func(spare bool, env ...string) func() []*exec.Cmd {
		return func() []*exec.Cmd {
			command := []string{self, "-rank", fmt.Sprint("-mib=", mib), fmt.Sprint("-times=", times), fmt.Sprint("-spare=", spare)}
			ranks := link.Ranks(ctx, command...)
			if spare {
				ranks[0].Args = link.Pinned(ctx, 0, "0,1", command...).Args
			}
			for _, cmd := range ranks {
				cmd.Env = append(cmd.Env, env...)
			}
			return ranks[:]
		}
	}
	return []row{
		{name: "goclust, plaintext", job: with(false, "GOCLUST_PLAINTEXT=1")},
		{name: "goclust, encrypted", job: with(false)},
		{name: "goclust, plaintext, a spare core", job: with(true, "GOCLUST_PLAINTEXT=1")},
		{name: "goclust, encrypted, a spare core", job: with(true)},
	}, err
}

//go:embed testdata/overlap.c
var source string

func mpichRows(ctx context.Context, link *cable.Cable, dir string, mib, times int) ([]row, error) {
	home := os.Getenv("MPICH_HOME")
	if home == "" {
		log.Print("MPICH is left out; set MPICH_HOME to the folder that holds its bin, include and lib")
		return nil, nil
	}
	program, lib := filepath.Join(dir, "overlap"), filepath.Join(home, "lib")
	cc := exec.CommandContext(ctx, cmp.Or(os.Getenv("CC"), "cc"), "-O2", "-o", program, "-x", "c", "-",
		"-I", filepath.Join(home, "include"), "-L", lib, "-Wl,-rpath,"+lib, "-Wl,--allow-shlib-undefined", "-lmpi")
	cc.Stdin = strings.NewReader(source)
	if out, err := cc.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("compiling overlap.c: %w\n%s", err, out)
	}
	with := func(tests int, env ...string) func() []*exec.Cmd {
		return func() []*exec.Cmd {
			on := func(side int) []string {
				rank := link.Pinned(ctx, side, fmt.Sprint(side), program, fmt.Sprint(mib), fmt.Sprint(times), fmt.Sprint(tests))
				return append([]string{"-n", "1"}, rank.Args...)
			}
			cmd := link.Command(ctx, 0, filepath.Join(home, "bin", "mpiexec"), slices.Concat([]string{"-iface", "lo"}, on(0), []string{":"}, on(1))...)
			cmd.Env = slices.Concat(os.Environ(), env,
				[]string{"MPIR_CVAR_NOLOCAL=1", "MPIR_CVAR_CH4_NETMOD=ofi", "FI_PROVIDER=tcp", "FI_TCP_IFACE=eth0"})
			return []*exec.Cmd{cmd}
		}
	}
	const thread = "MPIR_CVAR_ASYNC_PROGRESS=1"
	return []row{
		{name: "MPICH", job: with(0)},
		{name: "MPICH, progress thread", job: with(0, thread)},
		{name: "MPICH, progress thread that sleeps", job: with(0, thread, "MPIR_CVAR_ENABLE_HEAVY_YIELD=1", "MPIR_CVAR_CH4_PROGRESS_THROTTLE=1", "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT=16")},
		{name: "MPICH, 128 calls of MPI_Test in the computation", job: with(128)},
	}, nil
}

func (r *row) measure() error {
	var out bytes.Buffer
	var group errgroup.Group
	job := r.job()
	job[0].Stdout = &out
	for _, cmd := range job {
		cmd.Stderr = os.Stderr
		group.Go(cmd.Run)
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for line := range strings.Lines(out.String()) {
		var s sample
		if _, err := fmt.Sscan(line, &s.blocking, &s.both, &s.inCalls); err != nil {
			return fmt.Errorf("it printed %q: %w", line, err)
		}
		r.samples = append(r.samples, s)
	}
	return nil
}

// report gives two shares of the allreduce's time. What is hidden counts all that the
// computation loses to it. What is outside the calls counts only the program's wait.
func report(mib int, rows []row) {
	fmt.Printf("| %d MiB | Blocking, ms | With as much computing, ms | Hidden, %% | Outside the calls, %% |\n|---|--:|--:|--:|--:|\n", mib)
	for _, r := range rows {
		fmt.Print("| ", r.name)
		for _, column := range []func(sample) float64{
			func(s sample) float64 { return 1e3 * s.blocking },
			func(s sample) float64 { return 1e3 * s.both },
			func(s sample) float64 { return 100 * (2 - s.both/s.blocking) },
			func(s sample) float64 { return 100 * (1 - s.inCalls/s.blocking) },
		} {
			var values []float64
			for _, s := range r.samples {
				values = append(values, column(s))
			}
			fmt.Print(" | ", figure.Spread(values, "%.0f"))
		}
		fmt.Println(" |")
	}
}
