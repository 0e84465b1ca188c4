package schedule

import (
	"context"

	"github.com/goclust/goclust/engine/internal/cluster/stage"
)

// Stats is what a Scheduler is doing.
type Stats struct {
	Ranks                             []stage.Report // empty until the ranks have first answered
	Steps                             int64
	Sequences, OpenTokens, KeptTokens int
	Recovering                        bool
	Refusal                           error
}

// polling is the state of asking the ranks for their reports.
type polling struct {
	wanted bool
	asked  chan struct{} // closed once poll is set; nil between polls
	poll   *stage.Poll
	ranks  []stage.Report
}

// Stats waits for the ranks' reports until ctx ends, and then uses the last ones.
func (sc *Scheduler) Stats(ctx context.Context) Stats {
	sc.refresh(ctx)
	sc.mu.Lock()
	defer sc.mu.Unlock()
	s := Stats{Ranks: sc.polling.ranks, Steps: sc.steps, Sequences: len(sc.table.Running()), Recovering: sc.recovering, Refusal: sc.refusal}
	s.OpenTokens, s.KeptTokens = sc.table.Usage()
	return s
}

// refresh joins the poll under way, or asks for one.
func (sc *Scheduler) refresh(ctx context.Context) {
	var asked chan struct{}
	sc.update(nil, func() {
		if sc.polling.asked == nil && !sc.recovering && sc.refusal == nil {
			sc.polling.wanted, sc.polling.asked = true, make(chan struct{})
		}
		asked = sc.polling.asked
	})
	if asked == nil {
		return
	}
	select {
	case <-asked:
	case <-ctx.Done():
		return
	}
	sc.mu.Lock()
	poll := sc.polling.poll
	sc.mu.Unlock()
	if poll == nil {
		return
	}
	all := poll.Reports(ctx)
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if all != nil && sc.polling.poll == poll {
		sc.polling = polling{ranks: all}
	}
}

func (sc *Scheduler) poll(ctx context.Context) error {
	// Whoever watches the model's health should not have to wait for a request to fail.
	if err := sc.model.Weights.Check(ctx); err != nil {
		return err
	}
	if err := sc.model.TakeRanks(ctx); err != nil {
		return err
	}
	poll, err := sc.model.Worker().Poll(ctx)
	sc.mu.Lock()
	defer sc.mu.Unlock()
	sc.polling.wanted, sc.polling.poll = false, poll
	close(sc.polling.asked)
	return err
}
