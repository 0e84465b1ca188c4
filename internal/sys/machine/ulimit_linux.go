package machine

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Mappable returns the bytes that this process may still map under ulimit -v and
// ulimit -d, or Unlimited. These count memory that is never touched, too. It
// leaves room for the runtime, which crashes if it cannot grow.
func Mappable() uint64 {
	free := uint64(Unlimited)
	for resource, usage := range map[int]string{unix.RLIMIT_AS: "VmSize:", unix.RLIMIT_DATA: "VmData:"} {
		if limit := softLimit(resource); limit < Unlimited {
			free = min(free, limit-min(limit, uint64(ownStatus(usage))+runtimeReserve()))
		}
	}
	return free
}

func softLimit(resource int) uint64 {
	limit := unix.Rlimit{Cur: Unlimited}
	_ = unix.Getrlimit(resource, &limit) // it fails only on bad arguments
	return limit.Cur
}

// runtimeReserve is for Go's heap, which grows by 64 MiB at a time, and for the
// threads that are yet to start. With the C library, each has a stack of ulimit -s.
func runtimeReserve() uint64 {
	const heap, blockedThreads = 128 << 20, 12
	stack := softLimit(unix.RLIMIT_STACK)
	if stack >= Unlimited {
		stack = 8 << 20
	}
	threads, _ := number(os.DirFS("/"), "proc/self/status", "Threads:")
	most := uint64(runtime.GOMAXPROCS(0) + blockedThreads)
	return heap + stack*(most-min(most-2, threads))
}
