package p2p

import (
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/internal/messaging/frame"
)

// A long collective beside a computation should keep its link full, and take as little
// of a core as it can.

// overdraft returns how far the pieces of a collective may exceed their sender's credit.
// Where every core computes, Go lets each end look at the link only every 20 ms. Then
// credit, or the answer to an offer, takes 100 ms to come back through full sockets, and
// the link would stand idle. Pieces go round a ring, so only one peer in a group sends them.
func (e *Engine) overdraft(call *frame.Call) int {
	if call.Tag < Any && e.opts.Window > 0 {
		return frame.MaxCredits - e.opts.Window // so that one frame can repay it all
	}
	return 0
}

// mayOverdraw reports whether a send in the background may go at once, though it lacks credit.
func (p *peer) mayOverdraw(r *Request) bool {
	if r.strand == nil || p.memory != nil || r.size() > frame.MaxPayload {
		return false
	}
	extra := p.engine.overdraft(&r.call)
	return extra > 0 && cost(uint64(r.size())) <= p.out.credits+extra
}

// topUp fills the sockets that have frames waiting, before they are left alone. poll(2)
// calls one full when it has a third to spare, which at a gigabit is 10 ms.
func (e *Engine) topUp() (moved bool) {
	for i := 0; i < len(e.open); i++ { //nolint:intrange // the length may change
		for p := e.open[i]; p.memory == nil && p.out.backlog(); {
			if !p.flush() {
				break
			}
			moved = true
		}
	}
	return moved
}

// restFor is how long bytes gather in the sockets while the background goroutine rests.
// They hold that much at any rate that one core can serve.
const restFor = time.Millisecond

// restAbove is how much must be on its way for a rest to delay no collective.
const restAbove = 1 << 20

// mayRest reports whether only long collectives need the background goroutine. To wake
// for each packet of those would cost a computation more than moving their bytes does.
func (e *Engine) mayRest() bool {
	b := &e.background
	if e.strands == 0 || b.parked > 0 || e.services.busyTurns > 0 || e.opts.YieldToGoroutines {
		return false
	}
	coming := 0
	for r := range e.onSockets {
		coming += max(r.limit, r.size()) - r.moved
	}
	return coming > restAbove
}

// gathered is more than arrives at a gigabit between two turns of a busy process.
const gathered = 4 << 20

// rest lets bytes gather in the sockets. Linux delays its acknowledgements once bytes lie
// unread, which stops a sender to which nothing else goes back, unless the socket's
// low-water mark says that its reader wants more.
func (e *Engine) rest(timer *time.Timer, list *watchList) {
	list.reset()
	for r := range e.onSockets {
		if runtime.GOOS == "linux" && !r.sending && r.peer.usable() && !slices.Contains(list.peers, r.peer) {
			list.add(r.peer)
		}
	}
	list.setLowWater(gathered)
	e.sleep(timer, restFor)
	if !e.closed {
		list.setLowWater(1)
	}
}

func (l *watchList) setLowWater(bytes int) {
	for i, p := range l.peers {
		if p.usable() {
			_ = unix.SetsockoptInt(int(l.fds[i].Fd), unix.SOL_SOCKET, unix.SO_RCVLOWAT, bytes) // only slower without
		}
	}
}

// onSockets yields the unfinished sends and receives of strands, but for those in memory.
func (e *Engine) onSockets(yield func(*Request) bool) {
	for _, g := range e.groups {
		for _, c := range g.collective.active {
			for _, r := range c.pending {
				if !r.done && r.peer.memory == nil && !yield(r) {
					return
				}
			}
		}
	}
}
