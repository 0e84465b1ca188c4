package test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/goclust/goclust/internal/job/status"
	"github.com/goclust/goclust/internal/messaging/stall"
)

// statusOf returns what "goclust status" says of the job that has one of these processes.
func statusOf(t *testing.T, pids ...string) (job status.Job) {
	t.Helper()
	for line := range strings.Lines(begin(t, goclust(t, "status", "--json")).succeeds()) {
		var found status.Job
		if json.Unmarshal([]byte(line), &found) == nil && slices.Contains(pids, strconv.Itoa(found.PID)) {
			job = found
		}
	}
	return job
}

func TestAFrozenRankIsShownAsSilent(t *testing.T) {
	t.Parallel()
	s := serveOn(t, 3, "-m", storiesModel(t), "--lost-after", "8s")
	signalProcess(t, s.pids[1], syscall.SIGSTOP)
	waitUntil(t, "silence", func() bool { return s.view().Hosts[0].State == status.Silent })
	code, health := s.fetch("/health", "")
	_, metrics := s.fetch("/metrics", "")
	job := statusOf(t, s.pids...)
	signalProcess(t, s.pids[1], syscall.SIGCONT)
	if code != http.StatusOK || !strings.Contains(health, `"silent":1`) || !strings.Contains(metrics, `,state="silent"} 1`) {
		t.Errorf("got %d, %s and %s", code, health, metrics)
	}
	if len(job.Hosts) != 1 || job.Hosts[0].State != status.Silent || !slices.ContainsFunc(job.Events, func(e status.Event) bool { return e.Text == "rank 1 fell silent" }) {
		t.Errorf("the status is %+v", job)
	}
	waitUntil(t, "work", func() bool { return s.view().Hosts[0].State == status.Working })
	s.stop()
}

func TestAFrozenRankZeroIsTheOnlySilentOne(t *testing.T) {
	t.Parallel()
	s := serveOn(t, 3, "-m", storiesModel(t), "--lost-after", "60s")
	signalProcess(t, s.pids[0], syscall.SIGSTOP)
	var job status.Job
	waitUntil(t, "a status", func() bool {
		job = statusOf(t, s.pids...)
		return len(job.Hosts) == 1
	})
	signalProcess(t, s.pids[0], syscall.SIGCONT)
	ranks := map[stall.State][]int{}
	for _, f := range job.Findings {
		ranks[f.State] = append(ranks[f.State], f.Ranks...)
	}
	if !slices.Equal(ranks[stall.Silent], []int{0}) || len(ranks[stall.Unknown]) != 1 || job.Hosts[0].State != status.Silent {
		t.Errorf("the status is %+v", job)
	}
	s.stop()
}

func TestAServerWithoutRoomWaitsForItsRank(t *testing.T) {
	t.Parallel()
	s := serveOn(t, 4, "-m", tinyModel(t, "-context", "8192"), "--ctx", "8192", "--memory", "41MiB", "--retry-after", "50ms")
	signalProcess(t, s.pids[1], syscall.SIGKILL)
	s.awaitWorkers(0, 2, 3, 4)
	if code, text := s.fetch("/v1/completions", `{"prompt": "a", "max_tokens": 1}`); code != http.StatusOK {
		t.Errorf("got %d: %s", code, text)
	}
	s.stop()
}

func TestAServerExitsOnlyOnceNoneOfItsModelsFits(t *testing.T) {
	t.Parallel()
	long := tinyModel(t, "-context", "8192")
	s := serveOn(t, 1, "-m", long, "--alias", "a", "-m", long, "--alias", "b", "--ctx", "8192", "--memory", "41MiB")
	for _, name := range []string{"a", "b"} {
		if code, text := s.fetch("/health", ""); code != http.StatusOK {
			t.Fatalf("before %s is tried, got %d: %s", name, code, text)
		}
		if code, text := s.fetch("/v1/completions", `{"prompt": "a", "model": "`+name+`"}`); code != http.StatusServiceUnavailable {
			t.Fatalf("%s gives %d: %s", name, code, text)
		}
	}
	if code := s.wait(); code != 1 || !strings.Contains(s.stderr.String(), "goclust: the model does not fit") {
		t.Errorf("got status %d", code)
	}
}
