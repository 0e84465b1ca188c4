package p2p

import (
	"runtime"

	"github.com/goclust/goclust/internal/sys/machine"
)

// A caller that polls drives the links as one that waits does, but only for a moment.

// mostSweeps bounds the time of a Test.
const mostSweeps = 16

// Test moves what can move without waiting, and then is Over.
func (r *Request) Test() bool {
	if r.Over() {
		return true
	}
	if t := r.group.Trace; t != nil {
		defer t.Other().End()
	}
	e := r.group.engine
	e.mu.Lock()
	sweeps := 0
	if !e.driving {
		e.beginDrive()
		for sweeps < mostSweeps && !r.done && (r.takeNext() || e.sweep()) {
			sweeps++
		}
		e.endDrive()
	}
	done := r.done
	e.unlockAfterPoll(done || sweeps > 0)
	return done
}

// unlockAfterPoll releases the mutex. A caller that got nothing may well ask again at
// once, and would keep whoever it waits for from a core.
func (e *Engine) unlockAfterPoll(fruitful bool) {
	toGoroutines := e.opts.YieldToGoroutines
	crowded := e.opts.RanksPerCore > 1 || e.driving || e.background.parked > 0
	e.mu.Unlock()
	if !fruitful && toGoroutines {
		runtime.Gosched()
	}
	if !fruitful && crowded {
		machine.YieldCore()
	}
}
