package engine

import (
	"context"
	"time"

	"github.com/goclust/goclust/engine/internal/cluster/stage"
)

// Stats is what a model is doing.
type Stats struct {
	// Ranks is in the order of the placement's shares. It may be a step old, and
	// is empty until the ranks have first answered.
	Ranks []RankStats
	Steps int64 // forward passes so far

	Sequences int // that are running, or waiting for memory
	// OpenTokens is what they have in the KV cache, and KeptTokens what stays
	// there of finished ones until the room is needed.
	OpenTokens, KeptTokens int

	Recovering bool  // from the loss of a rank, or a change to a file
	Err        error // why no request can run

	_ [0]func()
}

// RankStats is what a rank has done since it loaded its share.
type RankStats struct {
	Compute, Wait time.Duration // Wait is for other ranks, within steps
	ResidentBytes int64

	_ [0]func()
}

// statsPatience is the longest that Stats waits for the other ranks.
const statsPatience = 250 * time.Millisecond

// polling is the leader's state of asking the ranks for their reports.
type polling struct {
	wanted bool
	asked  chan struct{} // closed once poll is set; nil between polls
	poll   *stage.Poll
	ranks  []RankStats
}

// Stats is for rank 0. It returns within a quarter of a second, whatever the
// ranks are doing.
func (m *Model) Stats(ctx context.Context) Stats {
	l := m.leader
	if l == nil {
		return Stats{}
	}
	ctx, cancel := context.WithTimeout(ctx, statsPatience)
	defer cancel()
	l.refresh(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	s := Stats{Ranks: l.polling.ranks, Steps: l.steps, Sequences: len(l.table.Running()), Recovering: l.recovering, Err: l.refusal}
	s.OpenTokens, s.KeptTokens = l.table.Usage()
	return s
}

// refresh joins the poll under way, or asks for one.
func (l *leader) refresh(ctx context.Context) {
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
	var all []RankStats
	for _, r := range poll.Reports(ctx) {
		all = append(all, RankStats{Compute: r.Compute, Wait: r.Wait, ResidentBytes: r.Resident})
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if all != nil && l.polling.poll == poll {
		l.polling = polling{ranks: all}
	}
}

func (l *leader) poll(ctx context.Context) error {
	// Whoever watches the model's health should not have to wait for a request to fail.
	if err := l.weights.Check(ctx); err != nil {
		return err
	}
	poll, err := l.worker.Poll(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.polling.wanted, l.polling.poll = false, poll
	close(l.polling.asked)
	return err
}
