package machine

import "golang.org/x/sys/unix"

// YieldCore lets another thread have this core. It skips the Go scheduler's
// bookkeeping, which would hand the caller's place to another goroutine.
func YieldCore() { _, _ = unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
