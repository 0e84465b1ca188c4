package transfer

import (
	"context"
	"sync"
	"time"
)

const (
	sendingTurn = 100 * time.Millisecond
	// longestRest is for a turn that a slow receiver has drawn out.
	longestRest = 250 * time.Millisecond
)

// A pacer has a sender's streams leave the link empty for a third of the time, while steps
// need it. A token makes dozens of round trips, and each would wait behind all the chunks
// that the sockets and switches hold.
type pacer struct {
	busy func() bool

	gate     chan struct{} // held to begin a chunk, or to rest; guards began
	began    time.Time     // this turn
	underWay sync.WaitGroup
}

func newPacer(busy func() bool) *pacer { return &pacer{busy: busy, gate: make(chan struct{}, 1)} }

// paces reports whether the next chunk must go through do.
func (p *pacer) paces() bool { return p != nil && p.busy() }

// do calls deliver, which returns once its chunk has arrived, or ctx has ended.
func (p *pacer) do(ctx context.Context, deliver func() error) error {
	p.gate <- struct{}{}
	switch {
	case p.began.IsZero():
		p.began = time.Now()
	case time.Since(p.began) >= sendingTurn:
		p.underWay.Wait()
		select {
		case <-time.After(min(longestRest, time.Since(p.began)/2)):
		case <-ctx.Done():
		}
		p.began = time.Now()
	}
	p.underWay.Add(1)
	defer p.underWay.Done()
	<-p.gate
	return deliver()
}
