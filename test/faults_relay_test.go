//go:build cluster

package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goclust/goclust/test/internal/testbed"
)

// ridersOf returns how many ranks came through a process's door, and still ride with it.
func ridersOf(pid string) (riders int) {
	sockets := make(map[string]bool)
	fds, _ := filepath.Glob("/proc/" + pid + "/fd/*")
	for _, fd := range fds {
		target, _ := os.Readlink(fd)
		sockets[target] = true
	}
	table, _ := os.ReadFile("/proc/" + pid + "/net/unix")
	for line := range strings.Lines(string(table)) {
		if strings.Contains(line, "@goclust-door-") && sockets["socket:["+strings.Fields(line)[6]+"]"] {
			riders++
		}
	}
	return riders
}

// relayOn returns the rank and process of the relay of a host with three ranks.
func relayOn(t *testing.T, host *testbed.Host) (rank int, pid string) {
	t.Helper()
	for _, p := range host.Processes() {
		if pid = strconv.Itoa(p.PID); ridersOf(pid) == 2 {
			env, _ := os.ReadFile("/proc/" + pid + "/environ")
			_, rest, _ := strings.Cut(string(env), "\x00GOCLUST_RANK=")
			if _, err := fmt.Sscanf(rest, "%d", &rank); err != nil {
				t.Fatal(err)
			}
			return rank, pid
		}
	}
	t.Fatal("no rank relays for the other two")
	return 0, ""
}

func TestOnlyTheRelayIsLostWithItself(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		signal  syscall.Signal
		says    string
		onlySSH bool
	}{
		"killed":          {syscall.SIGKILL, "ended without closing", false},
		"frozen":          {syscall.SIGSTOP, "stopped answering", false},
		"killed over ssh": {syscall.SIGKILL, "ended without closing", true},
		"frozen over ssh": {syscall.SIGSTOP, "stopped answering", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bed, log := testbed.New(t, 2), newDiary(t)
			if tc.onlySSH {
				allowOnlySSH(bed)
			}
			job := begin(t, bed.Command(untilHung(t), bin, "launch", "--hosts", bed.HostFile(3), "--lost-after", "3s",
				faultProgram(t, "survivor"), string(log), "0:run:end:0"))
			log.await(t, "linked", 6)
			relay, pid := relayOn(t, bed.Hosts[1])
			signalProcess(t, pid, tc.signal)
			log.await(t, "shrunk", 5)
			signalRank(t, bed.Hosts[0], syscall.SIGUSR1)
			if job.wait() != 0 {
				t.Error(job.stderr.String())
			}
			wantOnce(t, job.stderr.String(), fmt.Sprintf("goes on without rank %d (node2)", relay))
			log.wantSurvivors(t, slices.Delete([]int{0, 1, 2, 3, 4, 5}, relay, relay+1)...)
			for _, e := range log.events("lost") {
				if want := fmt.Sprintf("rank %d (node2) %s", relay, tc.says); !strings.Contains(e.detail, want) {
					t.Errorf("want rank %d to say %q:\n%s", e.rank, want, log)
				}
			}
			bed.WaitIdle()
		})
	}
}

func TestAHostIsLostWithAllItsRiders(t *testing.T) {
	t.Parallel()
	bed, log := testbed.New(t, 2), newDiary(t)
	job := begin(t, bed.Command(untilHung(t), bin, "launch", "--hosts", bed.HostFile(3), "--lost-after", "3s",
		faultProgram(t, "survivor"), string(log), "3:run:cut:0", "4:run:cut:0", "5:run:cut:0"))
	log.await(t, "linked", 6)
	relayOn(t, bed.Hosts[1])
	bed.Hosts[1].Cut()
	if job.wait() != 0 {
		t.Error(job.stderr.String())
	}
	log.wantSurvivors(t, 0, 1, 2)
	bed.WaitIdle()
}

func TestSuspendedJobLosesNoRider(t *testing.T) {
	t.Parallel()
	log := newDiary(t)
	job := begin(t, launchCmd(t, slices.Concat([]string{"-n", "6", "--lost-after", "3s"}, inHostsOf(3),
		[]string{faultProgram(t, "survivor"), string(log), "0:run:end:0"})...))
	log.await(t, "linked", 6)
	pids := log.details("pid")
	if !slices.ContainsFunc(pids, func(pid string) bool { return ridersOf(pid) == 2 }) {
		t.Error("no rank relays for two others")
	}
	signalAll := func(signal syscall.Signal) {
		for _, pid := range pids {
			signalProcess(t, pid, signal)
		}
	}
	signalAll(syscall.SIGSTOP)
	time.Sleep(5 * time.Second)
	signalAll(syscall.SIGCONT)
	time.Sleep(time.Second)
	signalProcess(t, pids[0], syscall.SIGUSR1)
	job.succeeds()
	log.wantSurvivors(t, 0, 1, 2, 3, 4, 5)
}
