//go:build !linux

package p2p

import "golang.org/x/sys/unix"

// pollNow fills in which of fds are ready. If it fails, none is this time.
func pollNow(fds []unix.PollFd) { _, _ = unix.Poll(fds, 0) }

// hungUp is only for the shm link, which only Linux has.
func hungUp(int) bool { return false }
