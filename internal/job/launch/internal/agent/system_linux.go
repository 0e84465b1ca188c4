package agent

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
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

// isOwnUser reports whether the other end of a connection on 127.0.0.1 is this user's.
func isOwnUser(conn *net.TCPConn) bool {
	end := func(addr net.Addr) string {
		tcp := addr.(*net.TCPAddr)
		return fmt.Sprintf("%08X:%04X", binary.NativeEndian.Uint32(tcp.IP.To4()), tcp.Port)
	}
	theirs, ours := end(conn.RemoteAddr()), end(conn.LocalAddr())
	table, _ := os.ReadFile("/proc/net/tcp")
	for line := range strings.Lines(string(table)) {
		// A socket that has been closed has no inode, and passes for root's.
		if row := strings.Fields(line); len(row) > 9 && row[1] == theirs && row[2] == ours {
			return row[7] == strconv.Itoa(os.Getuid()) && row[9] != "0"
		}
	}
	return false
}
