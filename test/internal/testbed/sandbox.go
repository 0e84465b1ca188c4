package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// sandbox is a set of namespaces, held by a shell that lives until its stdin closes.
type sandbox struct {
	pid     int // of unshare, which is inside all but the PID namespace
	network string
	log     string
	stop    func() // kills all that is inside, once
}

// Process is a running program.
type Process struct {
	PID  int // as the test sees it, and can signal it
	Args []string
}

// holder is in the arguments of the processes that keep a sandbox open.
const holder = "testbed-holder"

// startSandbox leaves it to the caller to stop it.
func startSandbox(t testing.TB, dir, script string, args ...string) *sandbox {
	t.Helper()
	s := &sandbox{log: filepath.Join(dir, "log")}
	log, err := os.Create(s.log)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	// The shell is process 1. While it waits it reaps orphans, and when it exits
	// the kernel kills everything else in its namespace.
	script += "exec 3<&0; read -r _ <&3 & wait $!"
	cmd := exec.Command("unshare", append([]string{
		"--net", "--uts", "--ipc", "--pid", "--mount-proc", "--kill-child", "sh", "-ec", script, holder,
	}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	lifeline, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	s.pid = cmd.Process.Pid
	s.stop = sync.OnceFunc(func() {
		s.signal(syscall.SIGKILL)
		lifeline.Close()
		_ = cmd.Wait() // the failed read is its status
		s.network = "" // another namespace may get its number
	})
	return s
}

// await returns once the sandbox has logged text, which shows that it is set up.
func (s *sandbox) await(t testing.TB, text string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		log, _ := os.ReadFile(s.log)
		if strings.Contains(string(log), text) {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("a sandbox never logged %q, only: %s", text, log)
		}
	}
	var err error
	if s.network, err = os.Readlink(fmt.Sprintf("/proc/%d/ns/net", s.pid)); err != nil {
		t.Fatal(err)
	}
}

// command enters only the network and the name, for which nsenter need not fork.
func (s *sandbox) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "nsenter", append([]string{"-t", strconv.Itoa(s.pid), "--net", "--uts", "--", program}, args...)...)
}

// inside enters all of the sandbox.
func (s *sandbox) inside(ctx context.Context, program string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "nsenter", append([]string{"-t", strconv.Itoa(s.pid), "--net", "--uts", "--ipc", "--mount",
		fmt.Sprintf("--pid=/proc/%d/ns/pid_for_children", s.pid), "--", program}, args...)...)
}

// processes lists what runs on the sandbox's network, less its holder and sshd.
func (s *sandbox) processes() []Process {
	return slices.DeleteFunc(s.processesWithSSHD(), func(p Process) bool { return strings.HasPrefix(p.Args[0], "sshd") })
}

func (s *sandbox) signal(sig syscall.Signal) {
	for _, p := range s.processesWithSSHD() {
		_ = syscall.Kill(p.PID, sig) // it may have just ended
	}
}

func (s *sandbox) processesWithSSHD() []Process {
	if s.network == "" {
		return nil
	}
	var found []Process
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if network, _ := os.Readlink("/proc/" + entry.Name() + "/ns/net"); err != nil || network != s.network {
			continue
		}
		cmdline, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline")
		args := strings.Split(strings.TrimSuffix(string(cmdline), "\x00"), "\x00")
		if len(cmdline) > 0 && !slices.Contains(args, holder) && pid != os.Getpid() { // Dial enters for a moment
			found = append(found, Process{pid, args})
		}
	}
	return found
}
