package p2p

import (
	"context"
	"time"

	"github.com/goclust/goclust/internal/messaging/frame"
)

const (
	// Every sweepEvery turns, a caller serves the peers it does not wait for.
	sweepEvery = 32

	// busyPollLooks is how many times a caller looks at memory between two yields.
	busyPollLooks = 512

	// probeAfter is how long a collective sleeps before it suspects a mismatch.
	probeAfter = 100 * time.Millisecond
)

// await returns once all requests are done, cancelling them if ctx ends. It
// releases the mutex meanwhile.
func (e *Engine) await(ctx context.Context, requests []*Request) {
	if requests = unfinished(requests); len(requests) > 0 && !e.driving {
		e.drive(ctx, requests)
	}
	for _, r := range requests {
		if !r.done {
			e.park(ctx, r)
		}
	}
}

// unfinished drops the leading requests that are done.
func unfinished(requests []*Request) []*Request {
	for len(requests) > 0 && requests[0].done {
		requests = requests[1:]
	}
	return requests
}

// drive does the I/O on the caller's own goroutine, which saves a hand-off on
// each message, until the requests are done or nothing has moved for a while.
func (e *Engine) drive(ctx context.Context, requests []*Request) {
	e.beginDrive()
	e.spinner.reset()
	for spinning := true; spinning; {
		moved := e.turn(requests)
		if requests = unfinished(requests); len(requests) == 0 || ctx.Err() != nil {
			break
		}
		toGoroutines := e.opts.YieldToGoroutines
		if moved {
			e.spinner.reset()
		}
		busy := moved || len(e.due.items()) > 0 || e.mayBusyPoll() && e.busyPoll(requests)
		e.mu.Unlock()
		spinning = busy || (e.spinner.idlePolls > 0 || maySpin(ctx)) && e.spinner.pause(toGoroutines)
		e.mu.Lock()
	}
	e.background.beside = !maySpin(ctx)
	e.endDrive()
}

func (e *Engine) beginDrive() {
	e.driving = true
	e.drives++
	e.background.interrupt()
}

func (e *Engine) endDrive() {
	e.driving = false
	if e.background.urgent {
		e.background.wake()
	}
}

func (e *Engine) mayBusyPoll() bool { return !e.opts.YieldToGoroutines && e.opts.RanksPerCore <= 1 }

// busyPoll watches the links in memory that requests wait for, and reports whether
// one became ready. A reply on such a link comes sooner than a yield of the core
// returns. It holds the mutex for a microsecond or two, or longer on RDMA.
func (e *Engine) busyPoll(requests []*Request) bool {
	for looks := 0; looks < busyPollLooks; {
		for _, r := range requests {
			peers := e.open
			if r.done {
				continue
			} else if r.peer != nil {
				peers = []*peer{r.peer}
			}
			for _, p := range peers {
				if p.memory == nil || p.broken {
					return false
				}
				if p.memory.Ready(p.out.backlog()) {
					return true
				}
			}
			looks += max(len(peers), 1)
		}
	}
	return false
}

// turn serves the peers that requests wait for, and now and then all the rest.
func (e *Engine) turn(requests []*Request) (moved bool) {
	e.turns++
	serving := e.services.expectMore()
	everyone := serving || e.background.urgent || e.strands > 0 || e.turns%sweepEvery == 0
	var last *peer
	named := false
	for _, r := range requests {
		switch {
		case r.done:
		case r.peer == nil:
			everyone = true
		case r.peer != last && r.takeNext():
			moved, named = true, true
		case r.peer != last:
			last, named = r.peer, true
			moved = last.serve() || moved
			if r.done {
				last = nil // its next message may be there too
			}
		}
	}
	if everyone {
		// Other traffic is no reason to go on spinning for this one.
		moved = e.sweep() && (!named || serving) || moved
	}
	return moved
}

func (p *peer) serve() bool {
	wrote := p.flush()
	read := p.drain()
	if read {
		p.engine.services.answerAll()
	}
	return read || wrote
}

// sweep serves every peer that is ready and then every strand that is due, and
// reports whether any was. It releases the mutex for the strands.
func (e *Engine) sweep() (moved bool) {
	list := &e.sweeping
	list.reset()
	// Serving a peer may open or sever one. If that hides another, it waits a turn.
	for i := 0; i < len(e.open); i++ { //nolint:intrange // the length may change
		switch p := e.open[i]; {
		case p.memory == nil:
			list.add(p)
		case p.memory.Ready(p.out.backlog()):
			moved = p.serve() || moved
		}
	}
	if len(list.fds) > 0 {
		pollNow(list.fds)
	}
	for i, p := range list.peers {
		if list.ready[i] || list.fds[i].Revents != 0 {
			moved = p.serve() || moved
		}
	}
	return e.advanceStrands() || moved
}

// park sleeps until r is done, while another goroutine does the I/O.
func (e *Engine) park(ctx context.Context, r *Request) {
	if ctx.Err() != nil {
		r.cancel(ctx)
		if r.done {
			return
		}
	}
	timer := r.timer
	if !r.reusable {
		timer = stoppedTimer()
		if r.signal == nil {
			r.signal = make(chan struct{})
		}
	}
	r.parked++
	e.background.parked++
	e.handOver()

	signalled := false
	timer.Reset(probeAfter)
	var long *longWait
	for ended := ctx.Done(); !r.done; {
		e.mu.Unlock()
		select {
		case <-r.signal:
			signalled = true
			e.mu.Lock()
		case <-ended:
			ended = nil // r may be held; see peer.hold
			e.mu.Lock()
			r.cancel(ctx)
		case <-timer.C:
			e.mu.Lock()
			long = e.overdue(ctx, r)
		}
	}
	e.recorder.end(long)
	timer.Stop()
	if r.reusable && !signalled {
		<-r.signal
	}
}

func (e *Engine) unpark(waiters int) {
	e.background.parked -= waiters
	if e.background.parked == 0 {
		// The caller that wakes will most likely call again at once.
		e.background.urgent = false
		e.drives++
	}
}

// overdue follows up a long wait, on the goroutine that waits.
func (e *Engine) overdue(ctx context.Context, r *Request) *longWait {
	if r.done {
		return nil
	}
	if r.outside {
		return nil // whoever is to end it has waits of their own
	}
	if r.choice != nil {
		return r.choice.overdue(ctx)
	}
	if r.strand != nil {
		return nil // the program is not held up, and probeStarted probes
	}
	if r.call.Collective != frame.None && !r.whole {
		r.probe()
	}
	return e.recorder.begin(ctx, r)
}
