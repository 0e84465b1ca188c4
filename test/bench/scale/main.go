// Scale measures what a job of thousands of ranks costs its rank 0, and how long it
// takes to start, sum, report, and name a rank that is killed and one that freezes.
// Its hosts are simulated, on loopback. Run it on Linux, from the module's root.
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
	"strconv"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/goclust/goclust/internal/job/status"
)

var (
	hostCounts = flag.String("hosts", "12,36,144", "the numbers of hosts to try")
	perHost    = flag.Int("ranks-per-host", 12, "the ranks on each")
	processes  = flag.Bool("processes", false, "give every rank a process; otherwise most of a host's share one")
	program    = flag.String("program", "", "a build of ./test/bench/scale/host to run, such as another commit's")
)

// restTime is how long rank 0 is watched while the job only waits.
const restTime = 4 * time.Second

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	if *perHost < 2 {
		return fmt.Errorf("-ranks-per-host is %d; give 2 or more", *perHost)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if *program == "" {
		dir, err := os.MkdirTemp("", "goclust-bench-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		*program = filepath.Join(dir, "host")
		build := exec.CommandContext(ctx, "env", "CGO_ENABLED=0", "go", "build", "-o", *program, "./test/bench/scale/host")
		if out, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, out)
		}
	}
	for word := range strings.SplitSeq(*hostCounts, ",") {
		hosts, err := strconv.Atoi(word)
		if err != nil || hosts < 3 {
			return fmt.Errorf("-hosts has %q; give numbers of 3 or more, with commas between", word)
		}
		if err := measure(ctx, hosts); err != nil {
			return err
		}
	}
	return nil
}

func measure(ctx context.Context, hosts int) error {
	size := hosts * *perHost
	w := tabwriter.NewWriter(os.Stdout, 36, 0, 2, ' ', 0)
	row := func(name, format string, args ...any) {
		fmt.Fprintf(w, name+"\t"+format+"\n", args...)
		w.Flush() // a large job is slow, and may not finish
	}
	row("\nRANKS", " %d on %d hosts", size, hosts)

	// Each victim is the first of its host to start, and so most often its relay.
	killed, frozen := size-*perHost, size-2**perHost
	since := time.Now()
	j, err := start(ctx, size, killed, frozen)
	if err != nil {
		return err
	}
	defer j.stop()
	step := func(name, event string, count int) {
		if err == nil {
			err = j.await(ctx, event, count)
		}
		if err == nil && name != "" {
			row(name, "%.2f s", j.last[event].Sub(since).Seconds())
		}
		since = j.last[event]
	}
	step("start and Join", "joined", size)
	step("first allreduce, opening links", "linked", size)
	step("5 more", "summed", size)
	step("a barrier, opening links", fmt.Sprint("waiting ", killed), size)
	if err != nil {
		return err
	}

	time.Sleep(restTime / 2) // for ranks that have left a starved relay to be gathered again
	before := j.usage()
	time.Sleep(restTime)
	after := j.usage()
	row("rank 0's control connections", "%d", after.connections)
	row("rank 0's private memory", "%.1f MiB", after.privateMiB)
	row("all ranks' private memory", "%.0f MiB", after.allMiB)
	row("rank 0's heartbeats, in and out", "%.1f KiB/s", (after.bytes-before.bytes)/1024/restTime.Seconds())
	row("rank 0's processor, at rest", "%.1f ms/s", (after.cpuMS-before.cpuMS)/restTime.Seconds())
	since = time.Now()
	if err := j.askStatus(ctx, size); err != nil {
		return err
	}
	row("goclust status", "%.2f s", time.Since(since).Seconds())

	for i, blow := range []struct {
		name   string
		victim int
		signal syscall.Signal
	}{{"killed", killed, syscall.SIGKILL}, {"frozen", frozen, syscall.SIGSTOP}} {
		step("", fmt.Sprint("waiting ", blow.victim), size-i)
		since = time.Now()
		_ = j.alone[blow.victim].Signal(blow.signal) // if it has ended, the others say so
		step("a "+blow.name+" rank is named on all", fmt.Sprint("named ", blow.victim), size-i-1)
		step("Shrink, after that", fmt.Sprint("shrunk ", blow.victim), size-i-1)
	}
	step("Close", "closed", size-2)
	return err
}

func (j *job) askStatus(ctx context.Context, size int) error {
	jobs, err := status.FindHere(ctx)
	if err != nil {
		return err
	}
	for _, found := range jobs {
		if found.Size == size && !strings.Contains(found.String(), "answer") {
			return nil
		}
	}
	return fmt.Errorf("no job's status covers %d ranks: %.500s", size, fmt.Sprint(jobs))
}
