package p2p

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// pollNow fills in which of fds are ready. If it fails, none is this time.
// It returns promptly, so it skips the Go scheduler's bookkeeping.
func pollNow(fds []unix.PollFd) {
	var noWait unix.Timespec
	_, _, _ = unix.RawSyscall6(unix.SYS_PPOLL,
		uintptr(unsafe.Pointer(unsafe.SliceData(fds))), uintptr(len(fds)), uintptr(unsafe.Pointer(&noWait)), 0, 0, 0)
}

// hungUp reports whether a socket's other end has closed, even if bytes are unread.
func hungUp(fd int) bool {
	fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}
	pollNow(fds)
	return fds[0].Revents != 0
}
