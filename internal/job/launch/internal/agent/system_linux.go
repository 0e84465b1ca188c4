package agent

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const getTermios, setTermios = unix.TCGETS, unix.TCSETS

// socketPrefix gives an abstract name, which leaves nothing behind after kill -9.
const socketPrefix = "@goclust-"

func rankAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// adoptOrphans makes the agent the parent of any descendant that loses its own,
// so that even a daemon is found. Without it, the session is still swept.
func adoptOrphans() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

func processes() []process {
	// A /proc from another PID namespace numbers processes differently.
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return nil
	}
	entries, _ := os.ReadDir("/proc")
	var table []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// Kernel threads, of which a large machine has thousands, have session 0.
		session, err := unix.Getsid(pid)
		if err != nil || session == 0 {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		// The state and the parent follow the name, which may hold anything.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) < 2 {
			continue
		}
		parent, _ := strconv.Atoi(fields[1])
		table = append(table, process{pid, parent, session, fields[0] == "Z"})
	}
	return table
}

// environOf returns strings that end in NUL, among which are a process's variables.
func environOf(pid int) []byte {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return data
}

func isStop(status syscall.WaitStatus) bool { return status.Stopped() }

const loopbackName = "lo"
