package machine

import "runtime"

// YieldCore does what it can where Go offers no sched_yield.
func YieldCore() { runtime.Gosched() }
