package engine

import (
	"context"
	"time"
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

// Stats is for rank 0. It returns within a quarter of a second, whatever the
// ranks are doing.
func (m *Model) Stats(ctx context.Context) Stats {
	if m.scheduler == nil {
		return Stats{}
	}
	ctx, cancel := context.WithTimeout(ctx, statsPatience)
	defer cancel()
	now := m.scheduler.Stats(ctx)
	s := Stats{Steps: now.Steps, Sequences: now.Sequences, OpenTokens: now.OpenTokens, KeptTokens: now.KeptTokens, Recovering: now.Recovering, Err: now.Refusal}
	for _, r := range now.Ranks {
		s.Ranks = append(s.Ranks, RankStats{Compute: r.Compute, Wait: r.Wait, ResidentBytes: r.Resident})
	}
	return s
}
