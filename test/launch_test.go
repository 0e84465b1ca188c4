package test

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/goclust/goclust/internal/job/jobenv"
)

func TestLaunchTellsRanksTheirPlace(t *testing.T) {
	t.Parallel()
	cmd := launchCmd(t, "-np", "3", "-x", "A=1, 2", "-x", "B", "sh", "-c",
		`echo "$GOCLUST_RANK/$GOCLUST_SIZE $GOCLUST_LOCAL_RANK/$GOCLUST_LOCAL_SIZE $GOCLUST_HOST ${GOCLUST_ADDR%:*} fd=$GOCLUST_LISTEN_FD $A $B"`)
	// What an enclosing job set must not show through.
	cmd.Env = append(os.Environ(), "B=b", "GOCLUST_RANK=7", "GOCLUST_LISTEN_FD=9")
	wantLines(t, begin(t, cmd).succeeds(),
		"0/3 0/3 localhost 127.0.0.1 fd=3 1, 2 b", "1/3 1/3 localhost 127.0.0.1 fd= 1, 2 b", "2/3 2/3 localhost 127.0.0.1 fd= 1, 2 b")
}

func TestLaunchKeepsTwoJobsApart(t *testing.T) {
	t.Parallel()
	var said [2][]string
	for i := range said {
		job := begin(t, launchCmd(t, "-n", "2", "sh", "-c", "echo $GOCLUST_ADDR $GOCLUST_SECRET; exec sleep 600"))
		defer job.wait()
		defer job.signal(syscall.SIGTERM)
		said[i] = job.awaitLines(2)
		if words := said[i]; words[0] != words[2] || words[1] != words[3] || len(words[1]) < 26 {
			t.Fatalf("the ranks of one job were told %q", words)
		}
	}
	if said[0][0] == said[1][0] || said[0][1] == said[1][1] {
		t.Errorf("two jobs share a port or a secret: %q", said)
	}
}

func TestLaunchTakesGoclustForItself(t *testing.T) {
	t.Parallel()
	cmd := launchCmd(t, "-n", "2", "--", "goclust", "launch", "--dry-run")
	cmd.Env = []string{"PATH=/nowhere"}
	wantLines(t, begin(t, cmd).succeeds(), "0\tlocalhost", "0\tlocalhost")
}

func TestLaunchRefusesWhatCannotRun(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeProgram(t, dir, "no-interpreter", "#!/nowhere/python\n")
	writeProgram(t, dir, "prose", "hello\n")
	if err := os.Chmod(writeProgram(t, dir, "plain", ""), 0o644); err != nil {
		t.Fatal(err)
	}
	for program, cure := range map[string]string{
		"absent":           "not on PATH",
		"./absent":         "no such file",
		"./plain":          "chmod +x",
		"./no-interpreter": "interpreter",
		"./prose":          "#!",
	} {
		cmd := launchCmd(t, "-n", "3", program)
		cmd.Dir = dir
		begin(t, cmd).fails(1, "host localhost", program, cure)
	}
}

func TestLaunchBlamesTheRankThatFailed(t *testing.T) {
	t.Parallel()
	// Rank 1 fails only after rank 0 has gone. Rank 2 reports within its grace,
	// and then must be killed.
	job := begin(t, launchCmd(t, "-n", "3", "sh", "-c", `
		await() { until [ -s "$0/$1" ] && ! kill -0 $(cat "$0/$1") 2>/dev/null; do sleep 0.02; done; }
		trap "" TERM; echo $$; echo $$ >"$0/$GOCLUST_RANK"
		case $GOCLUST_RANK in
		0) until [ -s "$0/1" ] && [ -s "$0/2" ]; do sleep 0.02; done; exit $1;;
		1) await 0; exit 3;;
		2) await 1; echo reported; exec sleep 600;;
		esac`, t.TempDir(), strconv.Itoa(jobenv.ExitPeerFailed)))
	job.fails(3, "rank 1 (localhost) exited with status 3")
	words := job.awaitLines(3)
	awaitDeaths(t, words[:3])
	if len(words) != 4 {
		t.Errorf("a survivor had no time to report: %q", words)
	}
}

func TestLaunchEndsChildrenThatRanksLeave(t *testing.T) {
	t.Parallel()
	out := begin(t, launchCmd(t, "-n", "2", "sh", "-c", "sleep 600 & echo $!")).succeeds()
	for _, pid := range strings.Fields(out) {
		if processState(pid) != "" {
			t.Errorf("process %s outlived the launcher", pid)
		}
	}
}

func TestLaunchLeavesNoOrphans(t *testing.T) {
	t.Parallel()
	const script = "sleep 600 & echo $PPID $$ $!; wait"
	t.Run("launcher killed", func(t *testing.T) {
		job := begin(t, launchCmd(t, "-n", "2", "sh", "-c", script))
		pids := job.awaitLines(2)
		job.signal(syscall.SIGKILL)
		job.wait()
		awaitDeaths(t, pids)
	})
	t.Run("agent killed", func(t *testing.T) {
		job := begin(t, launchCmd(t, "-n", "2", "sh", "-c", script))
		pids := job.awaitLines(2)
		signalProcess(t, pids[0], syscall.SIGKILL)
		job.fails(1, "lost ranks 0-1 (localhost)")
		awaitDeaths(t, pids)
	})
	t.Run("agent frozen", func(t *testing.T) {
		job := begin(t, launchCmd(t, "--lost-after", "2s", "sh", "-c", script))
		pids := job.awaitLines(1)
		signalProcess(t, pids[0], syscall.SIGSTOP)
		job.fails(1, "rank 0 (localhost) stopped answering")
		awaitDeaths(t, pids)
	})
}

func TestLaunchForwardsSignals(t *testing.T) {
	t.Parallel()
	job := begin(t, launchCmd(t, "-n", "2", "sh", "-c",
		`trap "echo usr1" USR1; trap "echo term; exit 9" TERM; echo up; while :; do sleep 1 & wait; done`))
	job.awaitLines(2)
	job.signal(syscall.SIGUSR1)
	job.awaitLines(4)
	job.signal(syscall.SIGTERM)
	job.fails(143, "interrupted by SIGTERM")
	wantLines(t, job.stdout.String(), "up", "up", "usr1", "usr1", "term", "term")
}

func TestLaunchCanBeInterruptedWhileItStartsRanks(t *testing.T) {
	t.Parallel()
	const size = 10_000
	job := begin(t, launchCmd(t, "-n", strconv.Itoa(size), "echo", "up"))
	job.awaitLines(1)
	job.signal(syscall.SIGTERM)
	job.fails(143, "interrupted by SIGTERM")
	if len(job.awaitLines(1)) > size/2 {
		t.Error("it went on starting ranks")
	}
}

func TestLaunchPassesStdinExactly(t *testing.T) {
	t.Parallel()
	input := everyByte(3 << 20)
	for script, want := range map[string]string{"sleep 0.2; cat": input, "true": ""} {
		cmd := launchCmd(t, "-n", "3", "sh", "-c", script)
		cmd.Stdin = strings.NewReader(input)
		if got := begin(t, cmd).succeeds(); got != want {
			t.Errorf("%q printed %d bytes that are not the %d wanted", script, len(got), len(want))
		}
	}
}

func TestLaunchKeepsLinesWhole(t *testing.T) {
	t.Parallel()
	out := begin(t, launchCmd(t, "-n", "4", "--tag", "sh", "-c",
		`for i in 1 2 3 4 5; do printf "a$GOCLUST_RANK "; sleep 0.01; echo b$GOCLUST_RANK; done; printf end`)).succeeds()
	var want []string
	for _, rank := range "0123" {
		line := strings.ReplaceAll("[R] aR bR", "R", string(rank))
		want = append(want, line, line, line, line, line, "["+string(rank)+"] end")
	}
	wantLines(t, out, want...)
}

func TestLaunchStreamsAnOpenLine(t *testing.T) {
	t.Parallel()
	cmd := launchCmd(t, "-n", "2", "sh", "-c", `[ $GOCLUST_RANK = 1 ] || { printf token; cat; }`)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	job := begin(t, cmd)
	waitUntil(t, "the token", func() bool { return job.stdout.String() == "token" })
	stdin.Close()
	if out := job.succeeds(); out != "token" {
		t.Errorf("the output grew to %q", out)
	}
}

func TestLaunchFailsWhenOutputIsLost(t *testing.T) {
	t.Parallel()
	readOnly, err := os.Open(writeProgram(t, t.TempDir(), "out", ""))
	if err != nil {
		t.Fatal(err)
	}
	defer readOnly.Close()
	cmd := launchCmd(t, "echo", "result")
	cmd.Stdout = readOnly
	begin(t, cmd).fails(1, "output")
}
