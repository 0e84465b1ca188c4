package group

import (
	"context"
	"sync"
	"sync/atomic"
)

// An errand is work that one goroutine has another do, between that one's own tasks.
type errand func(context.Context) error

// errands are those of one goroutine, in the order of asking.
type errands struct {
	waiting atomic.Int32 // so that each step can ask cheaply
	wake    chan struct{}
	done    chan struct{} // closed once the goroutine has run its last

	mu    sync.Mutex
	queue []errand
	shut  bool
}

func newErrands() *errands {
	return &errands{wake: make(chan struct{}, 1), done: make(chan struct{})}
}

// add returns where the errand's result will come, or nil if the goroutine has ended.
func (q *errands) add(e errand) <-chan error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.shut {
		return nil
	}
	result := make(chan error, 1)
	q.queue = append(q.queue, func(ctx context.Context) error {
		err := e(ctx)
		result <- err
		return err
	})
	q.waiting.Add(1)
	q.nudge()
	return result
}

// next returns nil if there is none.
func (q *errands) next() errand {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.queue) == 0 {
		return nil
	}
	e := q.queue[0]
	q.queue[0] = nil
	q.queue = q.queue[1:]
	q.waiting.Add(-1)
	return e
}

// finish runs those that are left, and takes no more.
func (q *errands) finish(ctx context.Context) {
	q.mu.Lock()
	q.shut = true
	q.mu.Unlock()
	for e := q.next(); e != nil; e = q.next() {
		_ = e(ctx) // its caller is told
	}
}

// nudge has the goroutine look for work.
func (q *errands) nudge() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// do runs an errand between rank 0's orders. Its error is the whole group's, as of a lost
// rank. It runs even if ctx ends the wait for it, or the orders have ended, since it may
// have memory to free.
func (g *Group) do(ctx context.Context, e errand) error {
	result := g.errands.add(e)
	if result == nil {
		<-g.errands.done // which waits for no other rank by now
		if err := g.takeTurn(ctx); err != nil {
			return err
		}
		defer g.endTurn()
		return e(ctx)
	}
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
