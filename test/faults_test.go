package test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/job/status"
)

// faultProgram returns the path of one of the programs in internal/faulty.
func faultProgram(t *testing.T, name string) string {
	t.Helper()
	return built(t, "./internal/faulty/"+name)
}

// event is a line in the log of the program survivor.
type event struct {
	rank   int
	name   string
	at     time.Time
	detail string
}

// diary is the path of that log.
type diary string

func newDiary(t *testing.T) diary { return diary(filepath.Join(t.TempDir(), "log")) }

func (d diary) String() string {
	text, _ := os.ReadFile(string(d)) // no rank may have started
	return string(text)
}

func (d diary) events(name string) (events []event) {
	for line := range strings.Lines(d.String()) {
		if parts := strings.SplitN(line, " ", 4); len(parts) == 4 && parts[1] == name {
			rank, _ := strconv.Atoi(parts[0])
			at, _ := strconv.ParseInt(parts[2], 10, 64)
			events = append(events, event{rank, name, time.Unix(0, at), strings.TrimSpace(parts[3])})
		}
	}
	return events
}

func (d diary) details(name string) (details []string) {
	for _, e := range d.events(name) {
		details = append(details, e.detail)
	}
	return details
}

func (d diary) await(t *testing.T, name string, n int) {
	t.Helper()
	waitUntil(t, fmt.Sprintf("%d of %q", n, name), func() bool { return len(d.events(name)) >= n })
}

// wantSurvivors checks that exactly these ranks went on to the end, together.
func (d diary) wantSurvivors(t *testing.T, survivors ...int) {
	t.Helper()
	if got := d.details("done"); !slices.Equal(got, slices.Repeat([]string{fmt.Sprint(survivors)}, len(survivors))) {
		t.Fatalf("want %v to finish:\n%s", survivors, d)
	}
}

func TestSurvivorsDecideTheExitStatus(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		doom      string
		survivors []int
	}{
		{"2:run:kill:20ms", []int{0, 1, 3}},
		{"0:run:kill:20ms", []int{1, 2, 3}},
		{"0:run:freeze:20ms", []int{1, 2, 3}},
	} {
		t.Run(tc.doom, func(t *testing.T) {
			t.Parallel()
			log := newDiary(t)
			job := begin(t, launchCmd(t, "-n", "4", "--lost-after", "2s", faultProgram(t, "survivor"), string(log), tc.doom))
			job.fails(0, "goes on without rank "+tc.doom[:1])
			log.wantSurvivors(t, tc.survivors...)
			awaitDeaths(t, log.details("pid"))
		})
	}
}

func TestLauncherEndsAJobWithNoMajority(t *testing.T) {
	t.Parallel()
	log := newDiary(t)
	begin(t, launchCmd(t, "-n", "2", faultProgram(t, "survivor"), string(log), "0:run:kill:20ms")).fails(137, "rank 0 (", "SIGKILL")
	if !strings.Contains(log.String(), "1 of 2 ranks are no majority") {
		t.Error(log)
	}
}

// stuckLines are what any report on the program stuck says, for three ranks.
var stuckLines = []string{"deadlock: ", "never entered Barrier #1", "ranks 0-1 (", "Barrier #1 at stuck/main.go:25", "Recv (tag 7) at stuck/main.go:23"}

func wantOnce(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Count(text, phrase) != 1 {
			t.Errorf("want %q once in:\n%s", phrase, text)
		}
	}
}

func TestStallIsReportedOnceAndThenFatal(t *testing.T) {
	t.Parallel()
	job := begin(t, launchCmd(t, "-n", "3", "--stall-after", "1500ms", "--stall-timeout", "3s", faultProgram(t, "stuck")))
	if job.wait() != 1 {
		t.Fatal(job.stderr.String())
	}
	_, text, _ := strings.Cut(job.stderr.String(), "the job has stalled")
	report, errs, _ := strings.Cut(text, "SendRecv")
	wantOnce(t, report, stuckLines...)
	if strings.Count(errs, "GOCLUST_STALL_TIMEOUT: deadlock") != 3 || strings.Contains(errs, "has waited") {
		t.Errorf("want one report and then an error from each rank:\n%s", job.stderr.String())
	}
}

func TestStatusFindsAJobAndLeavesNothing(t *testing.T) {
	t.Parallel()
	tmp, err := os.MkdirTemp("", "") //nolint:usetesting // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(tmp)
	run := func(args ...string) *launched {
		cmd := exec.CommandContext(untilHung(t), bin, args...)
		cmd.Env = append(os.Environ(), "TMPDIR="+tmp)
		return begin(t, cmd)
	}
	job := run("launch", "-n", "3", faultProgram(t, "stuck"))
	pids := job.awaitLines(3)
	// Other tests have jobs too.
	find := func(ours func(status.Job) bool) (found status.Job) {
		for line := range strings.Lines(run("status", "--json").succeeds()) {
			var j status.Job
			if err := json.Unmarshal([]byte(line), &j); err != nil {
				t.Fatal(err)
			}
			if ours(j) {
				found = j
			}
		}
		return found
	}
	var found status.Job
	waitUntil(t, "a report of all three waits", func() bool {
		found = find(func(j status.Job) bool { return slices.Contains(pids, strconv.Itoa(j.PID)) })
		return len(found.Findings) == 2 && len(found.Deadlock) == 2 && found.Findings[1].Call != ""
	})
	_, text, _ := strings.Cut(run("status").succeeds(), "job "+found.ID+": stuck, 3 ranks")
	text, _, _ = strings.Cut(text, "\njob ")
	wantOnce(t, text, stuckLines...)

	signalProcess(t, pids[0], syscall.SIGKILL)
	job.wait()
	awaitDeaths(t, pids)
	if left := find(func(j status.Job) bool { return j.ID == found.ID }); left.ID != "" {
		t.Errorf("a job that has ended is still listed: %+v", left)
	}
	if files, _ := os.ReadDir(tmp); len(files) > 0 {
		t.Errorf("files were left: %v", files)
	}
}

func TestJobOnOneHostListensOnlyThere(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("reads /proc")
	}
	job := begin(t, launchCmd(t, "-n", "3", faultProgram(t, "stuck")))
	defer job.wait()
	defer job.signal(syscall.SIGTERM)
	sockets := make(map[string]bool)
	for _, pid := range job.awaitLines(3) {
		fds, _ := filepath.Glob("/proc/" + pid + "/fd/*")
		for _, fd := range fds {
			target, _ := os.Readlink(fd)
			sockets[target] = true
		}
	}
	listeners := 0
	for _, table := range []string{"tcp", "tcp6", "udp", "udp6"} {
		text, _ := os.ReadFile("/proc/net/" + table)
		for line := range strings.Lines(string(text)) {
			if f := strings.Fields(line); sockets["socket:["+f[9]+"]"] {
				if f[3] == "0A" {
					listeners++
				}
				if !strings.HasPrefix(f[1], "0100007F:") {
					t.Errorf("a %s socket is not on 127.0.0.1: %s", table, line)
				}
			}
		}
	}
	if listeners < 4 {
		t.Errorf("found %d listeners, want one for each rank and the rendezvous", listeners)
	}
}
