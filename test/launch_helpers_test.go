package test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// hangLimit is far beyond any of these jobs' time, even on a loaded machine.
const hangLimit = 60 * time.Second

// launched is a running command and what it has printed.
type launched struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr sharedBuffer
	hung           atomic.Bool // its context ended before it did
}

type sharedBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *sharedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *sharedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

func untilHung(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), hangLimit)
	t.Cleanup(cancel)
	return ctx
}

func launchCmd(t *testing.T, args ...string) *exec.Cmd {
	return exec.CommandContext(untilHung(t), bin, append([]string{"launch"}, args...)...)
}

// begin starts cmd, and collects whichever outputs have not been given a place.
func begin(t *testing.T, cmd *exec.Cmd) *launched {
	t.Helper()
	l := &launched{t: t, cmd: cmd}
	if cmd.Stdout == nil {
		cmd.Stdout = &l.stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &l.stderr
	}
	cmd.WaitDelay = 10 * time.Second
	if kill := cmd.Cancel; kill != nil {
		cmd.Cancel = func() error {
			l.hung.Store(true)
			return kill()
		}
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return l
}

func (l *launched) wait() int {
	_ = l.cmd.Wait()
	if l.hung.Load() { // or a hang would pass for a failure that was wanted
		l.t.Errorf("%s hung, with stderr %q", l.cmd, l.stderr.String())
	}
	return l.cmd.ProcessState.ExitCode()
}

// succeeds waits for a clean exit with nothing to report, and returns stdout.
func (l *launched) succeeds() string {
	l.t.Helper()
	if status := l.wait(); status != 0 || l.complaints() != "" {
		l.t.Fatalf("got status %d and stderr %q", status, l.stderr.String())
	}
	return l.stdout.String()
}

// complaints is stderr less the notice that a slow machine may earn.
func (l *launched) complaints() string {
	if first, rest, _ := strings.Cut(l.stderr.String(), "\n"); strings.HasPrefix(first, "goclust: copying ") {
		return rest
	}
	return l.stderr.String()
}

// fails waits for the status, and for one line on stderr that holds each phrase.
func (l *launched) fails(status int, phrases ...string) {
	l.t.Helper()
	got, line := l.wait(), l.complaints()
	missing := slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(line, phrase) })
	if got != status || missing || !strings.HasPrefix(line, "goclust: ") || strings.Count(line, "\n") != 1 {
		l.t.Fatalf("got status %d and stderr %q; want %d and one line with %q", got, line, status, phrases)
	}
	l.t.Log(line)
}

// awaitLines waits for n lines on stdout, and returns their words.
func (l *launched) awaitLines(n int) []string {
	l.t.Helper()
	waitUntil(l.t, strconv.Itoa(n)+" lines of output", func() bool { return strings.Count(l.stdout.String(), "\n") >= n })
	return strings.Fields(l.stdout.String())
}

func (l *launched) signal(sig os.Signal) {
	l.t.Helper()
	if err := l.cmd.Process.Signal(sig); err != nil {
		l.t.Fatal(err)
	}
}

func waitUntil(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(hangLimit / 2); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// processState is the first letter of a process's state, or empty if it is dead.
func processState(pid string) string {
	var state string
	if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil {
		state = string(stat[bytes.LastIndexByte(stat, ')')+1:])
	} else if runtime.GOOS != "linux" {
		out, _ := exec.Command("ps", "-o", "stat=", "-p", pid).Output()
		state = string(out)
	}
	if state = strings.TrimSpace(state); state == "" || state[0] == 'Z' {
		return ""
	}
	return state[:1]
}

func awaitDeaths(t *testing.T, pids []string) {
	t.Helper()
	for _, pid := range pids {
		waitUntil(t, "the end of process "+pid, func() bool { return processState(pid) == "" })
	}
}

func signalProcess(t *testing.T, pid string, sig syscall.Signal) {
	t.Helper()
	n, err := strconv.Atoi(pid)
	if err != nil || n < 2 {
		t.Fatalf("%q is not a process of ours", pid)
	}
	if err := syscall.Kill(n, sig); err != nil {
		t.Fatal(err)
	}
}

// wantLines compares lines in any order.
func wantLines(t *testing.T, got string, want ...string) {
	t.Helper()
	lines := strings.Split(strings.TrimSuffix(got, "\n"), "\n")
	if !slices.Equal(slices.Sorted(slices.Values(lines)), slices.Sorted(slices.Values(want))) {
		t.Fatalf("got lines %q, want %q", lines, want)
	}
}

// writeProgram writes an executable file. No process may be forked while it is
// open, since a child that held it would make it too busy to run.
func writeProgram(t *testing.T, dir, name, contents string) string {
	t.Helper()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(contents), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

// awkwardArgs would each be changed by a shell, a flag parser or a text encoding.
var awkwardArgs = []string{"", "a b", `it's "so"`, "$HOME `id` $(id)", `back\slash`, "two\nlines", "*", "!!", "; exit", "-n", "--", "a,b", "\xff\xfe", "é"}

// everyByte returns n bytes of all values, in no short cycle.
func everyByte(n int) string {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}
