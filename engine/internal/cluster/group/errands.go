package group

import (
	"context"
	"sync"
	"sync/atomic"
)

// An errand is work that another goroutine has rank 0's loop do between steps. Its
// error is the whole group's, as of a lost rank.
type errand func(context.Context) error

type errands struct {
	waiting atomic.Int32 // so that each step can ask cheaply

	mu    sync.Mutex
	queue []errand
	shut  bool // the loop has ended
}

// add reports whether the loop will run the errand.
func (q *errands) add(e errand) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.shut {
		q.queue = append(q.queue, e)
		q.waiting.Add(1)
	}
	return !q.shut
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

func (q *errands) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.shut = true
}

// do runs an errand, in the order of asking. It runs even if ctx ends the wait for it,
// or the loop has ended, since it may have memory to free.
func (g *Group) do(ctx context.Context, e errand) error {
	result := make(chan error, 1)
	queued := g.errands.add(func(ctx context.Context) error {
		err := e(ctx)
		result <- err
		return err
	})
	if !queued {
		<-g.done // which waits for no other rank by now
		if err := g.takeTurn(ctx); err != nil {
			return err
		}
		defer g.endTurn()
		return e(ctx)
	}
	g.nudge()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// nudge has the loop look for work.
func (g *Group) nudge() {
	select {
	case g.wake <- struct{}{}:
	default:
	}
}
