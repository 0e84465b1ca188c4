package window

import (
	"iter"
	"sync/atomic"

	"github.com/goclust/goclust/internal/messaging/cacheline"
)

// queue is the lock that programs take on a part. It lies beside the part, so ranks that
// map that use it directly, and the owner's library acts for the others.
//
// It is a ticket lock for readers and writers, and so is fair. A ticket is the count of each
// that asked before, and is due once all that it must wait for have left. A rank that must
// wait long leaves its ticket in a slot. Whoever makes that due takes it, and sends a grant.
type queue []uint64

// The words of a queue.
const (
	askedWord = iota
	leftWord
	sleepersWord // how many slots are in use
	firstSlot    = cacheline.Size / word
)

func queueWords(ranks int) int { return firstSlot + ranks }

// mode is how a lock is held. A ticket has it in its lowest bits, and then the count of
// writers and that of readers. Those may overflow, as they do so alike in both words.
type mode uint64

const (
	exclusive mode = 1
	shared    mode = 2

	modeMask   = 3
	oneWriter  = 1 << 2
	oneReader  = 1 << 33
	writerMask = oneReader - oneWriter
)

func (m mode) step() uint64 {
	if m == exclusive {
		return oneWriter
	}
	return oneReader
}

func (q queue) ask(m mode) (ticket uint64) {
	return atomic.AddUint64(&q[askedWord], m.step()) - m.step() | uint64(m)
}

func (q queue) isDue(ticket uint64) bool {
	waitsFor := ^uint64(modeMask)
	if mode(ticket&modeMask) == shared {
		waitsFor = writerMask
	}
	return (atomic.LoadUint64(&q[leftWord])^ticket)&waitsFor == 0
}

// try takes the lock if that needs no wait.
func (q queue) try(m mode) bool {
	for {
		asked := atomic.LoadUint64(&q[askedWord])
		if !q.isDue(asked | uint64(m)) {
			return false
		}
		if atomic.CompareAndSwapUint64(&q[askedWord], asked, asked+m.step()) {
			return true
		}
	}
}

// watch waits a few microseconds at most, and reports whether a ticket is due.
func (q queue) watch(ticket uint64) bool {
	for range looks {
		left := atomic.LoadUint64(&q[leftWord])
		if q.isDue(ticket) {
			return true
		}
		cacheline.AwaitChange(&q[leftWord], left)
	}
	return false
}

// sleep reports whether a rank must wait for a grant. Otherwise it has the lock.
func (q queue) sleep(rank int, ticket uint64) bool {
	atomic.AddUint64(&q[sleepersWord], 1)
	atomic.StoreUint64(&q[firstSlot+rank], ticket)
	return !q.wake(rank)
}

// wake empties the slot of a rank whose ticket is due. Of all who try, one succeeds.
func (q queue) wake(rank int) bool {
	slot := &q[firstSlot+rank]
	ticket := atomic.LoadUint64(slot)
	if ticket == 0 || !q.isDue(ticket) || !atomic.CompareAndSwapUint64(slot, ticket, 0) {
		return false
	}
	atomic.AddUint64(&q[sleepersWord], ^uint64(0))
	return true
}

// leave gives up the lock, and yields the ranks that must be sent a grant.
func (q queue) leave(m mode) iter.Seq[int] {
	return func(yield func(int) bool) {
		atomic.AddUint64(&q[leftWord], m.step())
		for rank := 0; rank < len(q)-firstSlot && atomic.LoadUint64(&q[sleepersWord]) > 0; rank++ {
			if q.wake(rank) && !yield(rank) {
				return
			}
		}
	}
}
