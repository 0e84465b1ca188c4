package p2p

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// While callers keep doing the I/O, the background goroutine stays away from
// the connections, or every message would wake it. It only looks in, after a
// nap, to see whether they have stopped.
const (
	longNap  = 10 * time.Millisecond
	shortNap = time.Millisecond // when transfers may be under way

	// A look wakes several of Go's threads. A program in another language has none
	// awake for itself, and would lose 1% of its core to long naps.
	guestNap = 40 * time.Millisecond

	// After so many short naps in a row that led to nothing, the program is taken for one
	// that waits for its receives soon after it starts them.
	mostVainNaps = 16
)

// background is the goroutine that keeps messages moving while callers compute
// or sleep. With nothing to do it blocks in poll(2), and costs nothing.
type background struct {
	parked   int  // callers asleep
	async    int  // unfinished transfers that began with no caller waiting
	standing int  // those of them that are receives with no message yet
	urgent   bool // one has just begun to rely on it
	started  bool // a transfer has begun with no caller waiting for it
	vainNaps int  // short ones since it last moved anything for such a transfer
	nap      time.Duration
	polling  bool
	// beside says that the last caller to drive ran beside a computation.
	beside  bool
	sleeper sleeper

	choices, spareChoices []*choice // of the callers in WaitAny

	wakeups                chan struct{} // ends a nap
	wakeReader, wakeWriter *os.File      // a pipe that ends a poll
	stopped                chan struct{}
}

func (e *Engine) startBackground() (err error) {
	b := &e.background
	if b.wakeReader, b.wakeWriter, err = os.Pipe(); err != nil {
		return fmt.Errorf("%w; raise the limit on open files (ulimit -n)", err)
	}
	b.wakeups, b.stopped = make(chan struct{}, 1), make(chan struct{})
	// Fd makes the pipe blocking. It never holds more than one byte.
	wakeReader := int32(b.wakeReader.Fd())
	b.wakeWriter.Fd()
	go e.runBackground(wakeReader)
	return nil
}

func (e *Engine) runBackground(wakeReader int32) {
	b := &e.background
	defer close(b.stopped)
	timer := stoppedTimer()
	var list watchList
	var drives uint64
	var flowing bool // something has moved since the last rest
	e.mu.Lock()
	defer e.mu.Unlock()
	for !e.closed {
		if e.driving || e.drives != drives && !b.urgent {
			drives = e.drives
			sweeps := e.turns / sweepEvery
			e.takeNap(timer)
			e.takeOverIfStarved(e.turns/sweepEvery != sweeps)
			continue
		}
		drives, b.urgent = e.drives, false
		if relied := b.async > 0; e.sweep() {
			if relied {
				b.vainNaps = 0
			}
			// Beside a computation on every core, a yield would last a whole time slice.
			yield := e.strands == 0 || b.parked > 0
			e.mu.Unlock()
			if yield {
				runtime.Gosched() // to whoever that woke
			}
			e.mu.Lock()
			flowing = true
			continue
		}
		if e.strands > 0 && e.topUp() {
			flowing = true
		}
		if len(e.due.items()) > 0 {
			continue
		}
		if flowing && e.mayRest() {
			flowing = false
			e.rest(timer, &list)
			continue
		}
		list.reset()
		if !slices.ContainsFunc(e.open, list.add) {
			e.watch(&list, wakeReader)
		}
	}
}

func (e *Engine) takeNap(timer *time.Timer) {
	b := &e.background
	nap := longNap
	if e.opts.Guest {
		nap = guestNap
	}
	if b.started || b.parked > 0 || len(e.services.running) > 0 || e.strands > 0 {
		nap = shortNap
		b.vainNaps++
	}
	b.started = false
	e.sleep(timer, nap)
}

// sleep releases the mutex for a while, or until wake is called.
func (e *Engine) sleep(timer *time.Timer, nap time.Duration) {
	b := &e.background
	b.nap = nap
	e.mu.Unlock()
	for locked := false; !locked; {
		timer.Reset(nap)
		select {
		case <-timer.C:
			// Whoever holds the mutex has not stopped. Waiting for it would have each
			// of their unlocks wake a thread.
			locked = e.mu.TryLock()
		case <-b.wakeups:
			timer.Stop()
			e.mu.Lock()
			locked = true
		}
	}
	b.nap = 0
}

// takeOverIfStarved takes over if work has waited through a nap. Callers serve mostly their
// own peers, so short calls between long computations would starve the rest.
//
// If they have swept meanwhile, a receive with no message has not starved. What a sweep
// found now would be their own next message, and taking over would only delay that.
func (e *Engine) takeOverIfStarved(callersSwept bool) {
	b := &e.background
	work := b.async + b.parked + len(e.services.running)
	if callersSwept {
		work -= b.standing
	}
	if !e.driving && work > 0 && e.sweep() {
		b.urgent, b.started, b.vainNaps = true, true, 0
	}
}

// watch sleeps until a connection is ready or interrupt is called.
func (e *Engine) watch(list *watchList, wakeReader int32) {
	b := &e.background
	list.fds = append(list.fds, unix.PollFd{Fd: wakeReader, Events: unix.POLLIN})
	b.polling = true
	beside := b.beside || e.strands > 0 && b.parked == 0
	e.mu.Unlock()
	if !beside || !b.sleeper.wait(list.fds) {
		_, _ = unix.Poll(list.fds, -1) // after a signal, the caller simply looks again
	}
	e.mu.Lock()
	if !b.polling {
		var ring [1]byte
		_, _ = unix.Read(int(wakeReader), ring[:]) // interrupt has written it
	}
	b.polling = false
	for i, p := range list.peers {
		// A sweep would not look at the doorbell of a link in memory.
		if p.memory != nil && list.fds[i].Revents != 0 && !e.driving && !e.closed {
			p.serve()
		}
	}
}

// handOver makes sure that someone does the I/O without delay.
func (e *Engine) handOver() {
	if b := &e.background; !b.polling {
		b.urgent = true
		if !e.driving {
			b.wake()
		}
	}
}

// adopt takes on a transfer that has begun with no caller waiting for it.
func (b *background) adopt(r *Request) {
	if r.done {
		return
	}
	r.async, r.standing = true, !r.sending && !r.matched
	if !r.reusable {
		r.pending.Store(true)
	}
	b.async++
	if r.standing {
		b.standing++
	}
	// Short naps cost a computation several wakes for each exchange, and a message that
	// goes at once can mostly wait in its link.
	if !r.standing || r.limit > r.group.engine.eagerLimit || b.vainNaps < mostVainNaps {
		b.expectWork()
	}
}

// endStanding follows the match or the end of r.
func (b *background) endStanding(r *Request) {
	if r.standing {
		r.standing = false
		b.standing--
	}
}

// expectWork shortens the naps, for a transfer that no caller may drive.
func (b *background) expectWork() {
	b.started = true
	if b.nap >= longNap {
		b.wake()
	}
}

func (b *background) wake() {
	select {
	case b.wakeups <- struct{}{}:
	default:
	}
}

// interrupt ends a poll whose list is out of date, or that a caller replaces.
func (b *background) interrupt() {
	if b.polling {
		b.polling = false
		_, _ = b.wakeWriter.Write(padding[:1]) // an empty pipe has room
	}
}

// join waits, without the mutex, for the goroutine to see that the Engine is closed.
func (b *background) join() {
	<-b.stopped
	b.sleeper.close()
	b.wakeReader.Close()
	b.wakeWriter.Close()
}
