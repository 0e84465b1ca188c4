package engine

import (
	"context"
	"slices"
	"time"

	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/ranks"
)

// Stats is what a model is doing.
type Stats struct {
	// Ranks is in the order of the placement's shares. It may be a step old, and
	// is empty until the ranks have first answered. An idle rank has only its Member and memory.
	Ranks []RankStats
	Steps int64 // forward passes so far
	// Guessed is how many tokens speculation has put into steps, and Accepted how many of those were right.
	Guessed, Accepted int64

	Sequences int // that are running, or waiting for memory
	// OpenTokens is what they have in the KV cache, and KeptTokens what stays
	// there of finished ones until the room is needed.
	OpenTokens, KeptTokens int

	Recovering bool  // from the loss of a rank, or a change to a file
	Err        error // why no request can run
	// Err may pass when a rank joins the group. With AwaitsFile it may also pass when rank 0's
	// file is written again, and with Broken it never does.
	AwaitsFile, Broken bool

	_ [0]func()
}

// RankStats is what a rank has done since it loaded its share.
type RankStats struct {
	Member        ranks.Member
	Compute, Wait time.Duration // Wait is for other ranks, within steps
	// Paused is the time in which it had no work in hand, and its process could not run: it
	// was stopped, throttled or swapping. It counts only while steps follow each other. The
	// rank with the most Compute and Paused is the one that arrives last at the sums.
	Paused        time.Duration
	ResidentBytes int64

	_ [0]func()
}

// Stats is for rank 0. It asks the ranks, and waits for them until ctx ends or for a quarter
// of a second. While one of them owes an answer for longer, or if ctx has already ended, it
// returns at once with their last answers.
func (m *Model) Stats(ctx context.Context) Stats {
	if m.scheduler == nil {
		return Stats{}
	}
	ask := m.scheduler.Stats
	if m.encoder != nil {
		ask = m.encoder.Stats
	}
	now := ask(ctx)
	s := Stats{Steps: now.Steps, Sequences: now.Sequences, OpenTokens: now.OpenTokens, KeptTokens: now.KeptTokens, Recovering: now.Recovering, Err: now.Refusal}
	s.Guessed, s.Accepted = now.Guessed, now.Accepted
	if s.Err != nil {
		s.AwaitsFile, s.Broken = m.held.AwaitsFile(), m.held.Broken() || m.held.Group().Err() != nil
	}
	if len(now.Ranks) == 0 {
		return s
	}
	resident := map[int]int64{}
	for _, state := range m.held.Group().Ranks() {
		resident[state.Member.Rank] = state.Resident
	}
	for _, member := range m.held.Status().Members {
		r := stage.Report{Resident: resident[member.Rank]}
		if i := slices.IndexFunc(now.Ranks, func(r stage.Report) bool { return r.Member.Rank == member.Rank }); i >= 0 {
			r = now.Ranks[i]
		}
		s.Ranks = append(s.Ranks, RankStats{Member: member.Member, Compute: r.Compute, Wait: r.Wait, Paused: r.Paused, ResidentBytes: r.Resident})
	}
	return s
}
