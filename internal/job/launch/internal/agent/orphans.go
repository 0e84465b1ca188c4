package agent

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
)

// sweepArg follows [protocol.AgentArg] when the guard calls on this binary.
const sweepArg = "sweep"

// process is a row of the system's process table.
type process struct {
	pid, parent, session int
	zombie               bool
}

// sweep kills the processes that belong, and any that they start meanwhile.
func sweep(belongs func(process) bool, reap func()) {
	self, deadline := os.Getpid(), time.Now().Add(killTime)
	for pause := time.Millisecond; time.Now().Before(deadline); pause = min(2*pause, 50*time.Millisecond) {
		reap()
		found := false
		for _, p := range processes() {
			if p.pid != self && belongs(p) && syscall.Kill(p.pid, syscall.SIGKILL) == nil {
				found = true
			}
		}
		if !found {
			return
		}
		time.Sleep(pause)
	}
}

// guard cleans up after an agent that is killed before it can. It is a shell
// waiting on a pipe, which costs less than a second goclust and outlives
// "killall -9 goclust". Its environment holds the job's secret and the agent's socket.
type guard struct {
	pid  int
	pipe *os.File
}

// startGuard returns an empty guard on a system with no shell, where the job
// can still run.
func startGuard() *guard {
	self, err := os.Executable()
	if err != nil {
		return &guard{}
	}
	r, w, err := os.Pipe()
	if err != nil {
		return &guard{}
	}
	defer r.Close()
	const script = `trap "" HUP INT TERM; read -r line || exec "$0" "$@"`
	argv := []string{"sh", "-c", script, self, protocol.AgentArg, sweepArg, strconv.Itoa(os.Getpid())}
	// In a group of its own, it survives the killing of the agent's.
	attr := &os.ProcAttr{Files: []*os.File{r}, Sys: &syscall.SysProcAttr{Setpgid: true}}
	shell, err := os.StartProcess("/bin/sh", argv, attr)
	if err != nil {
		w.Close()
		return &guard{}
	}
	return &guard{shell.Pid, w}
}

// dismiss tells the guard that the agent has cleaned up, and sees it go.
func (g *guard) dismiss() {
	if g.pipe == nil {
		return
	}
	defer g.pipe.Close()
	if _, err := g.pipe.WriteString("\n"); err == nil {
		_, _ = syscall.Wait4(g.pid, nil, 0, nil)
	}
}

// sweepAfterAgent kills what a dead agent left: all in its session, and any
// process that left the session but still carries this job's variables.
func sweepAfterAgent(agentPID string) {
	session, err := unix.Getsid(0)
	secret := os.Getenv(jobenv.Secret)
	if err != nil || secret == "" || strconv.Itoa(session) != agentPID {
		return // not called by a guard, so this session is somebody's shell
	}
	marks := []string{jobenv.Secret + "=" + secret, jobenv.Agent + "=" + os.Getenv(jobenv.Agent)}
	sweep(func(p process) bool {
		return !p.zombie && (p.session == session || hasVariables(p.pid, marks))
	}, func() {})
}

// variablesOf returns each NAME=VALUE with which a process started.
func variablesOf(pid int) []string { return strings.Split(string(environOf(pid)), "\x00") }

// hasVariables reports whether a process started with all of these NAME=VALUE pairs.
func hasVariables(pid int, wanted []string) bool {
	present := variablesOf(pid)
	return !slices.ContainsFunc(wanted, func(s string) bool { return !slices.Contains(present, s) })
}
