package agent

import (
	"context"
	"time"
)

const (
	// signalLag is how much later than its connection ends a host that shuts down may signal the agent.
	signalLag = 500 * time.Millisecond
	// farewellTime is what a signalled agent gets to send its last reports in.
	farewellTime = time.Second
)

// shutdown is what a signal does to the agent. It ends it at once, unless that has
// been put off so that ranks can hand over.
type shutdown struct {
	signalled context.Context
	now       func()
	putOff    func() (inTime bool)
}

// newShutdown also returns the context that the shutdown ends.
func newShutdown(signalled context.Context) (context.Context, *shutdown) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(signalled))
	return ctx, &shutdown{signalled: signalled, now: cancel, putOff: context.AfterFunc(signalled, cancel)}
}

// resume follows putOff, once the ranks have ended.
func (s *shutdown) resume() {
	context.AfterFunc(s.signalled, func() { time.AfterFunc(farewellTime, s.now) })
}

// comesSoon reports whether the connection that has just ended did so because the host shuts down.
func (s *shutdown) comesSoon() bool {
	select {
	case <-s.signalled.Done():
		return true
	case <-time.After(signalLag):
		return false
	}
}
