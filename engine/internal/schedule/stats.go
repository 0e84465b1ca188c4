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
func (l *Scheduler) Stats(ctx context.Context) Stats {
	l.refresh(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	s := Stats{Ranks: l.polling.ranks, Steps: l.steps, Sequences: len(l.table.Running()), Recovering: l.recovering, Refusal: l.refusal}
	s.OpenTokens, s.KeptTokens = l.table.Usage()
	return s
}

// refresh joins the poll under way, or asks for one.
func (l *Scheduler) refresh(ctx context.Context) {
	var asked chan struct{}
	l.update(nil, func() {
		if l.polling.asked == nil && !l.recovering && l.refusal == nil {
			l.polling.wanted, l.polling.asked = true, make(chan struct{})
		}
		asked = l.polling.asked
	})
	if asked == nil {
		return
	}
	select {
	case <-asked:
	case <-ctx.Done():
		return
	}
	l.mu.Lock()
	poll := l.polling.poll
	l.mu.Unlock()
	if poll == nil {
		return
	}
	all := poll.Reports(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	if all != nil && l.polling.poll == poll {
		l.polling = polling{ranks: all}
	}
}

func (l *Scheduler) poll(ctx context.Context) error {
	// Whoever watches the model's health should not have to wait for a request to fail.
	if err := l.model.Weights.Check(ctx); err != nil {
		return err
	}
	poll, err := l.model.Worker().Poll(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.polling.wanted, l.polling.poll = false, poll
	close(l.polling.asked)
	return err
}
