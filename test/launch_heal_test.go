package test

import (
	"fmt"
	"net"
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

	"github.com/creack/pty"
)

// keptJob is a healing job of stand-ins, whose hosts are in a file.
type keptJob struct {
	*launched
	dir, hostFile string
}

// standIn is what a process of a keptJob says of itself.
type standIn struct{ host, slot, rank, pid, addr, port, notifySocket string }

func newKeptJob(t *testing.T, hosts string) *keptJob {
	t.Helper()
	j := &keptJob{launched: &launched{t: t}, dir: t.TempDir()}
	j.hostFile = filepath.Join(j.dir, "hosts")
	j.put("hosts", hosts)
	return j
}

func (j *keptJob) args(flags ...string) []string {
	if !slices.Contains(flags, "--retry-after") {
		flags = append(flags, "--retry-after", "20ms")
	}
	return slices.Concat([]string{"--heal", "--hosts", j.hostFile}, flags, []string{built(j.t, "./testdata/standin"), j.dir})
}

func (j *keptJob) begin(cmd *exec.Cmd) *keptJob {
	j.launched = begin(j.t, cmd)
	j.t.Cleanup(func() {
		if j.t.Failed() {
			j.t.Logf("stdout:\n%s\nstderr:\n%s", j.stdout.String(), j.stderr.String())
		}
	})
	return j
}

func (j *keptJob) start(flags ...string) *keptJob {
	return j.begin(launchCmd(j.t, j.args(flags...)...))
}

// put replaces a file in the job's folder, all at once.
func (j *keptJob) put(name, text string) {
	j.t.Helper()
	path := filepath.Join(j.dir, name)
	if err := os.WriteFile(path+".new", []byte(text), 0o600); err != nil {
		j.t.Fatal(err)
	}
	if err := os.Rename(path+".new", path); err != nil {
		j.t.Fatal(err)
	}
}

func (j *keptJob) remove(name string) {
	j.t.Helper()
	if err := os.Remove(filepath.Join(j.dir, name)); err != nil {
		j.t.Fatal(err)
	}
}

func (j *keptJob) awaitFile(name string) {
	j.t.Helper()
	waitUntil(j.t, name, func() bool {
		_, err := os.Stat(filepath.Join(j.dir, name))
		return err == nil
	})
}

func (j *keptJob) standIns() (all []standIn) {
	for line := range strings.Lines(j.stdout.String()) {
		if f := strings.Fields(line); len(f) == 8 && f[0] == "up" {
			all = append(all, standIn{f[1], f[2], f[3], f[4], f[5], f[6], f[7][1:]})
		}
	}
	return all
}

// up waits for the nth process, from 1, that runs in a slot of a host.
func (j *keptJob) up(host string, slot, nth int) standIn {
	j.t.Helper()
	var found []standIn
	waitUntil(j.t, fmt.Sprint("process ", nth, " in slot ", slot, " of ", host), func() bool {
		found = slices.DeleteFunc(j.standIns(), func(s standIn) bool { return s.host != host || s.slot != strconv.Itoa(slot) })
		return len(found) >= nth
	})
	return found[nth-1]
}

func (j *keptJob) logs(phrase string) {
	j.t.Helper()
	waitUntil(j.t, "the log to say "+phrase, func() bool { return strings.Contains(j.stderr.String(), phrase) })
}

func (j *keptJob) loggedOnce(phrases ...string) {
	j.t.Helper()
	for _, phrase := range phrases {
		if n := strings.Count(j.stderr.String(), phrase); n != 1 {
			j.t.Errorf("the log says %q %d times", phrase, n)
		}
	}
}

func (j *keptJob) prints(phrase string) {
	j.t.Helper()
	waitUntil(j.t, "the output to hold "+phrase, func() bool { return strings.Contains(j.stdout.String(), phrase) })
}

// shows waits until this is the last picture that rank 0 has been sent.
func (j *keptJob) shows(picture string) {
	j.t.Helper()
	waitUntil(j.t, "the hosts to be "+picture, func() bool {
		out := "\n" + j.stdout.String()
		return strings.HasPrefix(out[max(0, strings.LastIndex(out, "\nhosts ")):], "\nhosts "+picture+"\n")
	})
}

func (j *keptJob) exits(status int) {
	j.t.Helper()
	if got := j.wait(); got != status {
		j.t.Errorf("got status %d, want %d", got, status)
	}
}

// stop is for a job on this machine.
func (j *keptJob) stop() {
	j.t.Helper()
	j.signal(syscall.SIGTERM)
	j.exits(0)
	for _, s := range j.standIns() {
		awaitDeaths(j.t, []string{s.pid})
	}
}

// To the launcher these are three hosts, none of which needs ssh.
const hostA, hostB, hostC = "localhost", "127.0.0.2", "127.0.0.3"

func TestLostRanksAreStartedAgain(t *testing.T) {
	t.Parallel()
	j := newKeptJob(t, hostA+":2\n"+hostB+":2").start()
	sibling := j.up(hostB, 0, 1)
	signalProcess(t, j.up(hostB, 1, 1).pid, syscall.SIGKILL)
	newcomer := j.up(hostB, 1, 2)
	j.logs("rank 3 (127.0.0.2) was killed by SIGKILL")
	j.logs("host 127.0.0.2 is back, as rank " + newcomer.rank)

	signalProcess(t, newcomer.pid, syscall.SIGSTOP)
	j.put("order", "shrink "+newcomer.rank)
	j.up(hostB, 1, 3)
	if processState(newcomer.pid) != "" {
		t.Error("a frozen rank outlived the start of its successor")
	}
	j.logs("the job goes on without rank " + newcomer.rank + " (127.0.0.2)")

	signalProcess(t, j.up(hostA, 1, 1).pid, syscall.SIGTERM)
	j.up(hostA, 1, 2)
	j.logs("rank 1 (localhost) has left")
	j.shows("localhost=running/2 127.0.0.2=running/2")
	if processState(sibling.pid) == "" {
		t.Error("a rank ended with another of its host")
	}
	j.stop()
	j.awaitFile("handed-102")
}

func TestHostThatKeepsFailingIsLeftOut(t *testing.T) {
	t.Parallel()
	j := newKeptJob(t, hostA+"\n"+hostB)
	j.put("fail-127.0.0.2-0", "")
	j.start("--retry-after", "10m").logs("rank 1 (127.0.0.2) exited with status 3")
	j.shows("localhost=running/1 127.0.0.2=lost/0/out")
	j.signal(syscall.SIGHUP)
	j.logs("host 127.0.0.2 has failed 2 times in a row, so it is left out for 20m0s")
	j.remove("fail-127.0.0.2-0")
	j.signal(syscall.SIGHUP)
	j.shows("localhost=running/1 127.0.0.2=running/1")
	j.stop()
}

func TestARankThatLeavesIsNoFailure(t *testing.T) {
	t.Parallel()
	j := newKeptJob(t, hostA+"\n"+hostB).start("--retry-after", "10m")
	for nth := 1; nth <= 2; nth++ {
		leaver := j.up(hostB, 0, nth)
		signalProcess(t, leaver.pid, syscall.SIGTERM)
		j.logs("rank " + leaver.rank + " (127.0.0.2) has left, and will be started again; to keep it away")
		j.shows("localhost=running/1 127.0.0.2=lost/0")
		j.signal(syscall.SIGHUP)
	}
	j.shows("localhost=running/1 127.0.0.2=running/1")
	j.stop()
}

func TestHostFileIsFollowed(t *testing.T) {
	t.Parallel()
	j := newKeptJob(t, hostA+":2\n"+hostB).start()
	j.shows("localhost=running/2 127.0.0.2=running/1")
	j.put("hosts", "localhost\nnode2 slots=many\n")
	j.logs("the hosts stay as they are: host file " + j.hostFile + ": line 2")
	j.put("hosts", hostA+":2\n"+hostB+"\n"+hostC+":2")
	j.shows("localhost=running/2 127.0.0.2=running/1 127.0.0.3=running/2")

	j.put("hold", "")
	j.put("hosts", hostC)
	j.signal(syscall.SIGHUP)
	j.prints("handing over 127.0.0.2")
	j.shows("localhost=running/2 127.0.0.3=running/2 127.0.0.2=leaving/1")
	j.remove("hold")
	j.shows("localhost=running/1 127.0.0.3=running/1")
	j.awaitFile("handed-2")
	j.logs("rank 2 (127.0.0.2) has left")
	j.loggedOnce("the hosts stay", "host localhost is no longer listed, but keeps rank 0", "host 127.0.0.2 has been removed",
		"host 127.0.0.3 has been added", "host 127.0.0.3 has joined, as rank 100", "host 127.0.0.3 now takes 1 rank")

	signalProcess(t, j.up(hostA, 0, 1).pid, syscall.SIGKILL)
	if next := j.up(hostC, 0, 2); next.rank != "0" {
		t.Errorf("the only host that is listed has %+v", next)
	}
	j.stop()
}

func TestRanksKeepTheirNumberAsTheFileChanges(t *testing.T) {
	t.Parallel()
	j := newKeptJob(t, hostA+"\n"+hostB).start("--ranks", "2")
	j.shows("localhost=running/1 127.0.0.2=running/1")
	j.put("hosts", hostA)
	j.signal(syscall.SIGHUP)
	j.logs("2 ranks need more slots")
	j.put("hosts", hostC+"\n"+hostB+"\n"+hostA)
	j.signal(syscall.SIGHUP)
	j.shows("localhost=running/1 127.0.0.3=running/1")
	j.stop()
}

func TestJobStartsAgainWithoutRankZero(t *testing.T) {
	t.Parallel()
	j := newKeptJob(t, hostA+"\n"+hostB)
	cmd := launchCmd(t, j.args("--lost-after", "500ms")...)
	cmd.Stdin = strings.NewReader("input\n")
	j.begin(cmd).prints("read input")
	follower := j.up(hostB, 0, 1)
	signalProcess(t, j.up(hostA, 0, 1).pid, syscall.SIGKILL)
	if next := j.up(hostB, 0, 2); next.rank != "1" || processState(follower.pid) != "" {
		t.Errorf("%+v followed %+v", next, follower)
	}
	waitUntil(t, "the input to come again", func() bool { return strings.Count(j.stdout.String(), "read input") == 2 })
	signalProcess(t, j.up(hostA, 0, 2).pid, syscall.SIGSTOP)
	j.up(hostA, 0, 3)
	j.put("order", "exit 117")
	j.up(hostA, 0, 4)
	j.put("order", "exit 7")
	j.exits(7)
	j.loggedOnce("rank 0 (localhost) was killed by SIGKILL", "rank 0 (localhost) exited with status 7")
	if strings.Contains(j.stderr.String(), hostB) {
		t.Error("a host was blamed for rank 0")
	}
}

func TestRankZeroThatKeepsCrashingEndsTheLauncher(t *testing.T) {
	t.Parallel()
	l := begin(t, launchCmd(t, "--heal", "--retry-after", "50ms", "sh", "-c", "echo up; kill -SEGV $$"))
	const want = "gave up after 5 failures of rank 0 in a row: rank 0 (localhost) was killed by SIGSEGV\n"
	if status := l.wait(); status != 139 || !strings.HasSuffix(l.stderr.String(), want) || l.stdout.String() != strings.Repeat("up\n", 5) {
		t.Errorf("got status %d, %q and %q", status, l.stdout.String(), l.stderr.String())
	}
}

func TestOnlyRankZeroDecidesTheStatus(t *testing.T) {
	t.Parallel()
	out := begin(t, launchCmd(t, "--heal", "--retry-after", "1h", "-n", "2", "sh", "-c", `echo $GOCLUST_RANK $GOCLUST_HEAL; exit $GOCLUST_RANK`))
	if status := out.wait(); status != 0 {
		t.Errorf("got status %d and %q", status, out.stderr.String())
	}
	wantLines(t, out.stdout.String(), "0 true", "1 true")
}

func TestLossBeforeTheRanksMeetStartsTheJobAgain(t *testing.T) {
	t.Parallel()
	for _, hosts := range []string{hostA + "\n" + hostB, hostA + ":2"} {
		j := newKeptJob(t, hosts)
		j.put("fail-127.0.0.2-0", "")
		j.put("fail-localhost-1", "")
		j.put("never-meet-2", "")
		j.start("--retry-after", "10m").up(hostA, 0, 1)
		j.logs("the job starts again")
		j.loggedOnce("exited with status 3", "the ranks had not met yet")
		j.stop()
	}
}

func TestSignalledAgentLetsItsRanksHandOver(t *testing.T) {
	t.Parallel()
	j := newKeptJob(t, hostA+"\n"+hostB).start()
	agentOf := func(s standIn) string {
		out, err := exec.CommandContext(t.Context(), "ps", "-o", "ppid=", "-p", s.pid).Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.TrimSpace(string(out))
	}
	j.put("hold", "")
	signalProcess(t, agentOf(j.up(hostB, 0, 1)), syscall.SIGTERM)
	j.shows("localhost=running/1 127.0.0.2=leaving/1")
	j.remove("hold")
	j.awaitFile("handed-1")
	j.up(hostB, 0, 2)

	// Rank 0 then exits with 0, which must not be taken for the end of its work.
	signalProcess(t, agentOf(j.up(hostA, 0, 1)), syscall.SIGTERM)
	j.up(hostA, 0, 2)
	j.up(hostB, 0, 3)
	j.stop()
}

func TestHealingJobEndsWithAKilledLauncher(t *testing.T) {
	t.Parallel()
	j := newKeptJob(t, hostA+":2").start()
	signalProcess(t, j.up(hostA, 1, 1).pid, syscall.SIGKILL)
	pids := []string{j.up(hostA, 0, 1).pid, j.up(hostA, 1, 2).pid}
	j.signal(syscall.SIGKILL)
	j.wait()
	awaitDeaths(t, pids)
}

func TestHealingJobIsSuspendedWhole(t *testing.T) {
	t.Parallel()
	j := newKeptJob(t, hostA+"\n"+hostB).start("--lost-after", "500ms")
	signalProcess(t, j.up(hostB, 0, 1).pid, syscall.SIGKILL)
	pids := []string{j.up(hostA, 0, 1).pid, j.up(hostB, 0, 2).pid, strconv.Itoa(j.cmd.Process.Pid)}
	j.signal(syscall.SIGTSTP)
	waitUntil(t, "all to stop", func() bool {
		return !slices.ContainsFunc(pids, func(pid string) bool { return processState(pid) != "T" })
	})
	time.Sleep(2500 * time.Millisecond) // longer than any silence is borne
	j.signal(syscall.SIGCONT)
	j.put("order", "secret")
	j.prints("secret ")
	j.stop()
	j.awaitFile("handed-100")
	if len(j.standIns()) != 3 {
		t.Error("a rank was started again")
	}
}

func TestHealingJobEndsWithItsTerminal(t *testing.T) {
	t.Parallel()
	ours, theirs, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	j := newKeptJob(t, hostA)
	cmd := launchCmd(t, j.args()...)
	cmd.Stdin, cmd.SysProcAttr = theirs, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	j.begin(cmd).up(hostA, 0, 1)
	theirs.Close()
	j.signal(syscall.SIGHUP)
	j.logs("has been read, and changes nothing")
	ours.Close()
	j.exits(0)
	j.awaitFile("handed-0")
}

func TestHealingJobOutlivesItsTerminalUnderNohup(t *testing.T) {
	t.Parallel()
	ours, theirs, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	j := newKeptJob(t, hostA)
	cmd := exec.CommandContext(untilHung(t), "nohup", append([]string{bin, "launch"}, j.args()...)...)
	cmd.Stdin, cmd.SysProcAttr = theirs, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	j.begin(cmd).up(hostA, 0, 1)
	theirs.Close()
	ours.Close()
	j.logs("has been read, and changes nothing")
	j.put("hosts", hostA+"\n"+hostB)
	j.up(hostB, 0, 1)
	j.stop()
}

func TestServiceManagerIsTold(t *testing.T) {
	t.Parallel()
	j := newKeptJob(t, hostA+"\n"+hostB)
	name := filepath.Join(j.dir, "s")
	if runtime.GOOS == "linux" {
		name = "@" + name
	}
	manager, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: name, Net: "unixgram"})
	if err != nil {
		t.Fatal(err)
	}
	defer manager.Close()
	_ = manager.SetDeadline(time.Now().Add(hangLimit))
	hears := func(want string) {
		t.Helper()
		for buf := make([]byte, 4096); ; {
			n, err := manager.Read(buf)
			if err != nil {
				t.Fatalf("waiting for %q: %v", want, err)
			}
			if string(buf[:n]) == want {
				return
			}
		}
	}
	cmd := launchCmd(t, j.args()...)
	cmd.Env = append(os.Environ(), "NOTIFY_SOCKET="+name)
	j.begin(cmd)
	hears("READY=1\nSTATUS=running; ranks on 2 of 2 hosts")
	signalProcess(t, j.up(hostB, 0, 1).pid, syscall.SIGKILL)
	hears("STATUS=running; ranks on 1 of 2 hosts")
	if s := j.up(hostB, 0, 2); s.notifySocket != "" {
		t.Errorf("a rank was given the manager's socket: %+v", s)
	}
	j.stop()
	hears("STOPPING=1")
}

func TestAcceptUsesTheUsersSecret(t *testing.T) {
	t.Parallel()
	j := newKeptJob(t, hostA)
	j.put("secret", "sixteen-or-more-letters\n")
	j.start("--accept", "localhost:0", "--secret-file", filepath.Join(j.dir, "secret"))
	if s := j.up(hostA, 0, 1); !strings.HasPrefix(s.addr, "127.0.0.1:") {
		t.Errorf("rank 0 is at %s", s.addr)
	}
	j.put("order", "secret")
	j.prints("secret sixteen-or-more-letters\n")
	taken := j.up(hostA, 0, 1).addr
	begin(t, launchCmd(t, j.args("--accept", taken, "--secret-file", filepath.Join(j.dir, "secret"))...)).fails(1, "host localhost", "in use", "--accept")
	j.stop()
}

func TestHealingRefusesBadSettings(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{
		"give a time from 10ms":    {"--heal", "--retry-after", "0", "true"},
		"give true or false":       {"-x", "GOCLUST_HEAL=maybe", "true"},
		"takes HOST:PORT":          {"--heal", "--accept", "node1", "true"},
		"needs a job that heals":   {"--accept", "7070", "goclust", "serve", "--heal=false"},
		"cannot take in newcomers": {"--heal", "goclust", "generate"},
	} {
		begin(t, launchCmd(t, args...)).fails(2, want)
	}
	begin(t, launchCmd(t, "--heal", "--accept", "7070", "--secret-file", filepath.Join(t.TempDir(), "none"), "true")).fails(1, "needs a secret")
	begin(t, launchCmd(t, "--heal", "-H", hostA+","+hostB, "no-such-program")).fails(1, "host localhost", "not on PATH")
}
