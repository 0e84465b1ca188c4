//go:build cluster

package test

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestTimeoutEndsTheJob(t *testing.T) {
	t.Parallel()
	const willing = `trap "exit 0" TERM; echo $$; sleep 600 & wait`
	for name, args := range map[string][]string{
		"ranks that exit with 0": {"--timeout", "1", "-n", "2", "sh", "-c", willing},
		"ranks that stay":        {"--timeout", "1s", "sh", "-c", `trap "" TERM; echo $$; exec sleep 600`},
		"restarts left":          {"--timeout", "1", "--max-restarts", "3", "sh", "-c", "echo $$; exec sleep 600"},
		"healing":                {"--timeout", "1", "--heal", "sh", "-c", willing},
		"variable":               {"sh", "-c", willing},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := launchCmd(t, args...)
			if name == "variable" {
				cmd.Env = append(os.Environ(), "MPIEXEC_TIMEOUT=1")
			}
			job := begin(t, cmd)
			job.fails(124, "timed out after 1s")
			awaitDeaths(t, strings.Fields(job.stdout.String()))
		})
	}
}

func TestTimeoutLeavesAnEarlierEndAlone(t *testing.T) {
	t.Parallel()
	begin(t, launchCmd(t, "--timeout", "1h", "true")).succeeds()
	begin(t, launchCmd(t, "--timeout", "1h", "sh", "-c", "exit 3")).fails(3, "rank 0")
}

func TestTimeoutSaysWhereRanksWait(t *testing.T) {
	t.Parallel()
	wantPlacesAtTimeout(t, begin(t, launchCmd(t, "--timeout", "5", "-n", "3", faultProgram(t, "stuck"))))
}

func TestTimeoutSaysThatRanksNeverMet(t *testing.T) {
	t.Parallel()
	job := begin(t, launchCmd(t, "--timeout", "4", faultProgram(t, "stuck"), ":", "sleep", "600"))
	if status := job.wait(); status != 124 || !strings.Contains(job.stderr.String(), "had not reached ranks.Join") {
		t.Errorf("got status %d and %q", status, job.stderr.String())
	}
}

func wantPlacesAtTimeout(t *testing.T, job *launched) {
	t.Helper()
	status, said := job.wait(), job.stderr.String()
	_, report, _ := strings.Cut(said, "goclust: when the time ran out, ")
	if status != 124 {
		t.Errorf("got status %d and %q", status, said)
	}
	wantOnce(t, report, "in Barrier #1 at stuck/main.go:", "in Recv (tag 7) at stuck/main.go:", "timed out after")
}

func TestTimeoutDoesNotCountASuspension(t *testing.T) {
	t.Parallel()
	const limit = 4 * time.Second
	cmd := launchCmd(t, "--timeout", limit.String(), "sh", "-c", "echo up; exec cat")
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	job := begin(t, cmd)
	job.awaitLines(1)
	job.signal(syscall.SIGTSTP)
	waitUntil(t, "the launcher to stop", func() bool { return processState(strconv.Itoa(cmd.Process.Pid)) == "T" })
	time.Sleep(limit)
	job.signal(syscall.SIGCONT)
	time.Sleep(200 * time.Millisecond) // for a limit that has passed to show
	stdin.Close()
	job.succeeds()
}
