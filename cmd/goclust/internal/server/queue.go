package server

import (
	"context"
	"net/http"
	"sync"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
)

// A queue has a place for each answer that is generated or waits to be.
type queue struct {
	size  int
	turns chan struct{} // holds one for each answer that is being generated

	mu    sync.Mutex
	taken int
}

func newQueue(parallel, waiting int) *queue {
	return &queue{size: parallel + waiting, turns: make(chan struct{}, parallel)}
}

// enter takes n places, or none.
func (q *queue) enter(n int) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.taken+n > q.size {
		return dialect.Refusal(http.StatusTooManyRequests, "queue_full", "the queue is full, with %d of %d places taken; try again shortly", q.taken, q.size)
	}
	q.taken += n
	return nil
}

func (q *queue) leave(n int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.taken -= n
}

// await waits for a turn to generate. Turns go in the order of asking.
func (q *queue) await(ctx context.Context) (done func(), err error) {
	select {
	case q.turns <- struct{}{}:
		return func() { <-q.turns }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (q *queue) load() (running, waiting int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	running = len(q.turns)
	return running, q.taken - running
}
