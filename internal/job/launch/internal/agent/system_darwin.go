package agent

import (
	"syscall"

	"golang.org/x/sys/unix"
)

const getTermios, setTermios = unix.TIOCGETA, unix.TIOCSETA

// socketPrefix avoids TMPDIR, which is too long for a socket's name.
const socketPrefix = "/tmp/goclust-"

func rankAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}

// adoptOrphans does nothing: macOS gives every orphan to launchd.
func adoptOrphans() {}

func processes() []process {
	const zombie = 5 // SZOMB in sys/proc.h
	rows, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	table := make([]process, 0, len(rows))
	for i := range rows {
		pid := int(rows[i].Proc.P_pid)
		if pid == 0 {
			continue // the kernel, though to getsid and kill 0 means the caller
		}
		session, _ := unix.Getsid(pid)
		table = append(table, process{pid, int(rows[i].Eproc.Ppid), session, rows[i].Proc.P_stat == zombie})
	}
	return table
}

// environOf returns strings that end in NUL, among which are a process's variables.
func environOf(pid int) []byte {
	data, _ := unix.SysctlRaw("kern.procargs2", pid)
	return data
}

// isStop reads the bits itself, since package syscall takes SIGSTOP for a continuation here.
func isStop(status syscall.WaitStatus) bool { return syscall.Signal(status>>8) != syscall.SIGCONT }

const loopbackName = "lo0"
