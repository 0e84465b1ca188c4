//go:build cluster

package test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/testkit/chrometrace"
	"github.com/goclust/goclust/internal/testkit/need"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/test/internal/testbed"
)

// shifted returns a command that runs a rank with its clock ahead by some hours. It hides
// that, as another machine would: the boot ID is new, and the namespace's offset unknown.
func shifted(t *testing.T, program ...string) []string {
	unshare := need.Program(t, "unshare")
	if out, err := exec.CommandContext(t.Context(), unshare, "--time", "--monotonic", "1", "true").CombinedOutput(); err != nil {
		need.Skip(t, "needs time namespaces: %s", out)
	}
	script := `cat /proc/sys/kernel/random/uuid >"$1/$GOCLUST_RANK"; mount --bind "$1/$GOCLUST_RANK" /proc/sys/kernel/random/boot_id
		mount --bind /dev/null /proc/$$/timens_offsets; shift; exec "$@"`
	outer := `exec "$0" --mount --time --monotonic $((GOCLUST_RANK * 7777 + 99)) sh -ec "$@"`
	return append([]string{"sh", "-c", outer, unshare, script, "sh", t.TempDir()}, program...)
}

func TestATraceOfHostsWithOtherClocks(t *testing.T) {
	t.Parallel()
	bed, path := testbed.New(t, 2), tracePath(t)
	const rounds = 2000
	args := append([]string{"launch", "--hosts", bed.HostFile(2), "--trace", path}, shifted(t, traced(t), "-rounds", fmt.Sprint(rounds), "-slow", "-1")...)
	trace := wantTrace(begin(t, bed.Command(untilHung(t), bin, args...)), 0, path)
	wantRing(t, trace, 4, rounds, -1)
	for _, rank := range trace.Ranks {
		if rank.ClockError == 0 || rank.ClockError > time.Second {
			t.Errorf("the clock of %+v has not been compared with the launcher's", rank)
		}
	}
	t.Logf("%+v", trace.Ranks)
	if trace.Processes[0] != "rank 0 (node1)" || trace.Processes[3] != "rank 3 (node2)" {
		t.Errorf("the processes are %v", trace.Processes)
	}
}

// These ranks share memory, so a message takes less time than clocks can be compared in.
func TestATraceOfTimeNamespacesOnOneHost(t *testing.T) {
	t.Parallel()
	shifted(t)
	path := tracePath(t)
	job := begin(t, launchCmd(t, "-n", "2", "--trace", path,
		"sh", "-c", `exec unshare --time --monotonic $((GOCLUST_RANK * 500)) "$0" -rounds 10000 -slow -1`, traced(t)))
	wantRing(t, wantTrace(job, 0, path), 2, 10_000, -1)
}

func TestATraceWithoutOurLauncher(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 2)
	byHands := func(path string, flags ...string) (zero, one *launched) {
		addr, program := bed.Hosts[0].Addr+":7070", shifted(t, append([]string{traced(t), "-pause", "100ms"}, flags...)...)
		return onHost(t, bed.Hosts[0], byHand(0, addr)+"GOCLUST_TRACE="+path, program...), onHost(t, bed.Hosts[1], byHand(1, addr), program...)
	}
	path := tracePath(t)
	zero, one := byHands(path)
	wantRing(t, wantTrace(zero, 0, path), 2, 5, 1)
	one.succeeds()

	// Rank 0 exits without Close, so the file is its last draft.
	zero, one = byHands(path, "-then", "die")
	zero.wait()
	one.wait()
	if trace := chrometrace.Read(t, path); trace.Total("AllReduce").Count != 10 || len(trace.Instants) == 0 {
		t.Errorf("after a loss it has %+v and the faults %+v", trace.Summary, trace.Instants)
	}

	path = tracePath(t)
	job := begin(t, bed.Command(untilHung(t), traced(t), "-hosts", bed.HostFile(1), "-trace", path, "-pause", "100ms"))
	wantRing(t, wantTrace(job, 0, path), 3, 5, 1)
}

func TestATraceUnderMPICH(t *testing.T) {
	t.Parallel()
	path := tracePath(t)
	cmd := exec.CommandContext(untilHung(t), mpiProgram(t, "MPICH_HOME", "mpiexec"), "-n", "3", traced(t), "-pause", "100ms")
	cmd.Env = append(os.Environ(), "GOCLUST_TRACE="+path)
	wantRing(t, wantTrace(begin(t, cmd), 0, path), 3, 5, 1)
}

func TestATraceUnderSlurm(t *testing.T) {
	t.Parallel()
	bed, path := testbed.New(t, 2), tracePath(t)
	job := onHost(t, bed.Hosts[0], bed.StartSlurm(0)+" GOCLUST_TRACE="+path, "srun", "-N2", "--ntasks-per-node=2", "--mpi=pmi2", traced(t), "-pause", "100ms")
	wantRing(t, wantTrace(job, 0, path), 4, 5, 1)
}

func TestTheTraceOfAJobThatRunsOutOfTime(t *testing.T) {
	t.Parallel()
	path := tracePath(t)
	job := begin(t, launchCmd(t, "-n", "3", "--timeout", "4s", "--trace", path, traced(t), "-then", "hang"))
	wantTrace(job, 124, path, "rank 1 breaks off", "in no call", "in Barrier at traced/main.go")
}

func TestTheTraceOfAJobThatHeals(t *testing.T) {
	t.Parallel()
	path := tracePath(t)
	job := begin(t, launchCmd(t, "-n", "3", "--heal", "--retry-after", "50ms", "--trace", path, built(t, "../examples/elastic"), "-rounds", "1000000"))
	awaitTeams(t, job, "3")
	signalProcess(t, fmt.Sprint(processOf(t, job, 1)), syscall.SIGKILL)
	awaitTeams(t, job, "3", "2", "3")
	waitUntil(t, "the newcomer's trace", func() bool { return len(chrometrace.Read(t, path).Named(3, "Join")) == 1 })
	job.signal(syscall.SIGINT)
	trace := wantTrace(job, job.wait(), path)
	if len(trace.Named(0, "Comm.Shrink")) == 0 || len(trace.Named(2, "Comm.Grow")) == 0 {
		t.Errorf("its calls are %+v", trace.Calls)
	}
}

// The straggler starts to lag only once nearly all events are being dropped.
func TestATraceOfMoreCallsThanItKeeps(t *testing.T) {
	t.Parallel()
	const calls, pauses, pause = 100_000, 5, 100 * time.Millisecond
	trace := runTraced(t, 2, func(ctx context.Context, c *ranks.Comm) (err error) {
		for i := 0; i < calls && err == nil; i++ {
			if c.Rank() == 1 && i > calls-pauses*1000-1 && i%1000 == 0 {
				time.Sleep(pause)
			}
			if c.Rank() == 1 {
				err = ranks.Send(ctx, c, 0, 0, []byte{1, 2, 3})
			} else {
				_, err = ranks.Recv(ctx, c, 1, 0, make([]byte, 4))
			}
		}
		return err
	})
	if total := trace.Total("Recv"); total.Count != calls || total.Bytes != 3*calls || trace.Dropped == 0 {
		t.Errorf("the total is %+v, with %d events dropped", total, trace.Dropped)
	}
	if waited := trace.Ranks[1].WaitedFor; waited < pauses*pause/2 || waited > trace.Total("Recv").Time+trace.Total("Comm.Close").Time+pause {
		t.Errorf("rank 0 waited %v for rank 1, in calls of %v", waited, trace.Total("Recv").Time)
	}
}

// The launcher has not started this newcomer, so its reports go through rank 0.
func TestTheTraceOfAServerThatAMachineJoins(t *testing.T) {
	t.Parallel()
	path := tracePath(t)
	s := &served{launched: beginLogged(t, withSecret(t, "head", "serve", "--listen", "0", "-m", tinyModel(t), "--ranks", "2", "--accept", "127.0.0.1:0", "--trace", path))}
	guest := joinAs(t, "guest", s.awaitLog(joinPattern))
	waitUntil(t, "the guest's trace", func() bool { return chrometrace.Read(t, path).Processes[2] == "rank 2 (guest)" })
	s.signal(syscall.SIGTERM)
	if trace := wantTrace(s.launched, 0, path); len(trace.Notes) > 0 {
		t.Errorf("its notes are %q", trace.Notes)
	}
	guest.stop()
}
