package test

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestRestartsRunTheWholeJobAgain(t *testing.T) {
	t.Parallel()
	job := begin(t, launchCmd(t, "--max-restarts", "5", "-n", "2", "sh", "-c",
		`echo $TORCHELASTIC_RESTART_COUNT/$TORCHELASTIC_MAX_RESTARTS $TORCHELASTIC_RUN_ID $GOCLUST_SECRET
		[ $GOCLUST_RANK = 0 ] || [ $TORCHELASTIC_RESTART_COUNT = 2 ] || exit 7`))
	const notices = "goclust: rank 1 (localhost) exited with status 7\ngoclust: the job starts again (restart 1 of 5)\n" +
		"goclust: rank 1 (localhost) exited with status 7\ngoclust: the job starts again (restart 2 of 5)\n"
	if status := job.wait(); status != 0 || job.stderr.String() != notices {
		t.Fatalf("got status %d and %q", status, job.stderr.String())
	}
	var counts []string
	ids, secrets := make(map[string]bool), make(map[string]bool)
	for line := range strings.Lines(job.stdout.String()) {
		words := strings.Fields(line)
		if len(words) != 3 {
			t.Fatalf("a rank was told %q", line)
		}
		counts, ids[words[1]], secrets[words[2]] = append(counts, words[0]), true, true
	}
	if strings.Join(counts, " ") != "0/5 0/5 1/5 1/5 2/5 2/5" || len(ids) != 1 || len(secrets) != 3 {
		t.Errorf("got %q; want three starts with one id and a secret each", job.stdout.String())
	}
}

func TestRestartsRunOut(t *testing.T) {
	t.Parallel()
	job := begin(t, launchCmd(t, "--max_restarts=2", "sh", "-c", "echo ran; kill -9 $$"))
	if status := job.wait(); status != 137 || !strings.Contains(job.stderr.String(), "gave up after 2 restarts: rank 0 (localhost) was killed") {
		t.Errorf("got status %d and %q", status, job.stderr.String())
	}
	wantLines(t, job.stdout.String(), "ran", "ran", "ran")
}

func TestNoRestartIsInVain(t *testing.T) {
	t.Parallel()
	restarting := func(args ...string) *launched {
		return begin(t, launchCmd(t, append([]string{"--max-restarts", "3"}, args...)...))
	}
	restarting("./absent").fails(1, "no such file")
	restarting(writeProgram(t, t.TempDir(), "script", "#!/nowhere\n")).fails(1, "interpreter")

	job := restarting("sh", "-c", "echo ran; exec ./absent")
	if status := job.wait(); status != 127 || job.stdout.String() != "ran\n" || !strings.Contains(job.stderr.String(), "not started again") {
		t.Errorf("got status %d, %q and %q", status, job.stdout.String(), job.stderr.String())
	}

	for sig, want := range map[syscall.Signal]string{syscall.SIGTERM: "interrupted by SIGTERM", syscall.SIGQUIT: "killed by SIGQUIT"} {
		job := restarting("sh", "-c", "ulimit -c 0; echo up; exec sleep 600")
		job.awaitLines(1)
		job.signal(sig)
		job.fails(128+int(sig), want)
	}
}

func TestARestartReadsStdinFromItsStart(t *testing.T) {
	t.Parallel()
	run := func(stdin io.Reader, firstReads string) *launched {
		cmd := launchCmd(t, "--max-restarts", "1", "sh", "-c", `[ $TORCHELASTIC_RESTART_COUNT = 0 ] || exec cat; head -c $0 >/dev/null; exit 1`, firstReads)
		cmd.Stdin = stdin
		return begin(t, cmd)
	}
	input := everyByte(5 << 20)
	file, err := os.Open(writeProgram(t, t.TempDir(), "input", "read already"+input))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.Seek(int64(len("read already")), io.SeekStart); err != nil {
		t.Fatal(err)
	}
	for name, job := range map[string]*launched{"pipe": run(strings.NewReader(input), "100000"), "file": run(file, "5000000")} {
		if status := job.wait(); status != 0 || job.stdout.String() != input {
			t.Errorf("%s: got status %d, %q and %d bytes", name, status, job.stderr.String(), len(job.stdout.String()))
		}
	}
	job := run(strings.NewReader(input), "5000000")
	if status := job.wait(); status != 1 || job.stdout.String() != "" || !strings.Contains(job.stderr.String(), "4 MiB of input") {
		t.Errorf("past what is kept of a pipe, got status %d and %q", status, job.stderr.String())
	}
}
