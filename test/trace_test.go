package test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/testkit/chrometrace"
)

func tracePath(t *testing.T) string { return filepath.Join(t.TempDir(), "trace.json") }

func traced(t *testing.T) string { return built(t, "./testdata/traced") }

// wantTrace waits for the job's status and for one summary with each phrase, and returns the file.
func wantTrace(l *launched, status int, path string, phrases ...string) *chrometrace.Trace {
	l.t.Helper()
	got, said := l.wait(), l.stderr.String()
	if got != status || strings.Count(said, "is in "+path) != 1 {
		l.t.Fatalf("got status %d, want %d and one summary:\n%s", got, status, said)
	}
	for _, phrase := range phrases {
		if !strings.Contains(said, phrase) {
			l.t.Errorf("the summary lacks %q:\n%s", phrase, said)
		}
	}
	return chrometrace.Read(l.t, path)
}

// wantRing checks the trace of a whole run of the program traced.
func wantRing(t *testing.T, trace *chrometrace.Trace, size, rounds, slow int) {
	t.Helper()
	if sum := trace.Total("AllReduce"); len(trace.Processes) != size || len(trace.Notes) > 0 || sum.Count != int64(size*rounds) || sum.Bytes != 8*sum.Count {
		t.Fatalf("it has the ranks %v, the total %+v and the notes %q", trace.Processes, sum, trace.Notes)
	}
	for rank := range size {
		receives, sums := trace.Named((rank+1)%size, "Recv"), trace.Named((rank+1)%size, "AllReduce")
		sends := trace.Named(rank, "StartSend") // each is a call, and its work in the background
		for i, sum := range trace.Named(rank, "AllReduce") {
			if send := sends[2*i]; receives[i].End() < send.Start() || sums[i].End() < sum.Start() {
				t.Fatalf("in round %d, rank %d sends at %v and sums at %v; the next has ended those at %v and %v",
					i, rank, send.Start(), sum.Start(), receives[i].End(), sums[i].End())
			}
			if apart := sums[i].End() - sum.End(); apart.Abs() > 5*time.Second {
				t.Fatalf("the clocks of rank %d and the next are %v apart", rank, apart)
			}
		}
	}
	// On a busy machine, others may have been later still.
	if paused := trace.Total("pause").Time; slow >= 0 && trace.Ranks[slow].WaitedFor <= time.Duration(size-1)*paused/3 {
		t.Errorf("the others waited for %+v, though rank %d paused for %v", trace.Ranks, slow, paused)
	}
}

func TestLaunchWritesATrace(t *testing.T) {
	t.Parallel()
	path := tracePath(t)
	job := begin(t, launchCmd(t, "-n", "4", "--trace", path, traced(t), "-slow", "2", "-pause", "100ms"))
	trace := wantTrace(job, 0, path, "traced/main.go:", "160 B", "pause", "waited for")
	wantRing(t, trace, 4, 5, 2)
	if name := trace.Processes[3]; name != "rank 3 (localhost)" {
		t.Errorf("process 3 is called %q", name)
	}
}

func TestTheTraceOfAJobThatEndsBadly(t *testing.T) {
	t.Parallel()
	start := func(t *testing.T, then string, flags ...string) (*launched, string) {
		t.Parallel()
		path := tracePath(t)
		return begin(t, launchCmd(t, append(flags, "-n", "3", "--trace", path, traced(t), "-then", then)...)), path
	}
	wantStuck := func(job *launched, status int, path string) *chrometrace.Trace {
		trace := wantTrace(job, status, path, "rank 1 breaks off", "in no call")
		if n := trace.Total("AllReduce").Count; n < 15 || len(trace.Named(0, "Barrier")) == 0 {
			job.t.Errorf("it has %d sums, and the barriers %+v", n, trace.Named(0, "Barrier"))
		}
		return trace
	}
	t.Run("a rank dies", func(t *testing.T) {
		job, path := start(t, "die")
		faults := wantStuck(job, 128+9, path).Instants
		if !slices.ContainsFunc(faults, func(e chrometrace.Event) bool { return strings.HasPrefix(e.Name, "rank 1 ") }) {
			t.Errorf("its faults are %+v", faults)
		}
	})
	t.Run("it is interrupted", func(t *testing.T) {
		job, path := start(t, "hang")
		job.awaitLines(1)
		waitUntil(t, "a trace of the running job", func() bool { return len(chrometrace.Read(t, path).Named(2, "Barrier")) == 1 })
		job.signal(syscall.SIGTERM)
		if barrier := wantStuck(job, 128+15, path).Named(2, "Barrier")[0]; !strings.Contains(job.stderr.String(), "in Barrier at traced/main.go") {
			t.Errorf("the summary does not tell of %+v:\n%s", barrier, job.stderr.String())
		}
	})
	t.Run("it starts again", func(t *testing.T) {
		job, path := start(t, "die-once", "--max-restarts", "1")
		trace := wantStuck(job, 0, path)
		if len(trace.Processes) != 3 || len(trace.Named(1, "Join")) != 2 || !strings.Contains(job.stderr.String(), "started 2 times") {
			t.Errorf("it has the ranks %v, and the notes %q", trace.Processes, trace.Notes)
		}
	})
}

func TestATraceThatCannotBeMade(t *testing.T) {
	t.Parallel()
	nowhere := filepath.Join(t.TempDir(), "absent", "trace.json")
	job := begin(t, launchCmd(t, "--trace", nowhere, "echo", "started"))
	job.fails(1, "cannot write the trace", nowhere)
	if out := job.stdout.String(); out != "" {
		t.Errorf("the job ran, and printed %q", out)
	}
	wantFailure(begin(t, launchCmd(t, "-n", "2", traced(t), "-trace", nowhere)), "cannot write the trace")
	begin(t, launchCmd(t, "-n", "2", "--trace", tracePath(t), "true")).fails(0, "is empty", "library")
}

func TestTheEnginesStepsShowInATrace(t *testing.T) {
	t.Parallel()
	path := tracePath(t)
	cmd := goclust(t, "generate", "-m", tinyModel(t), "-p", "abc", "-n", "3", "--ranks", "2", "--split", "pipeline")
	cmd.Env = append(os.Environ(), "GOCLUST_TRACE="+path)
	trace := wantTrace(begin(t, cmd), 0, path, "step", "load")
	stages := 0
	for rank := range 2 {
		steps := trace.Named(rank, "step")
		if len(steps) < 3 || steps[0].Int("tokens") < 1 || steps[len(steps)-1].Int("step") != len(steps) {
			t.Fatalf("rank %d has the steps %+v", rank, steps)
		}
		stages |= 1 << steps[0].Int("stage")
	}
	if stages != 0b11 {
		t.Errorf("the stages are %b", stages)
	}
}
