package trace

import (
	"runtime"
	"sync/atomic"
)

// spinLock is for holders that never block. On x86 it takes one locked instruction
// where a sync.Mutex takes two, and those are much of the cost of tracing a call.
type spinLock struct{ held uint32 }

func (l *spinLock) Lock() {
	for !atomic.CompareAndSwapUint32(&l.held, 0, 1) {
		runtime.Gosched()
	}
}
