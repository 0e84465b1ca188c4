package server

import (
	"context"
	"slices"
	"time"

	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/ranks"
)

const (
	samplePeriod = 500 * time.Millisecond
	// windowSamples span five seconds.
	windowSamples = 11
	// A rank is the slowest if the next one has waited for it for leastLead in
	// the window, and for a part leadShare of the time that the steps took.
	leastLead = 250 * time.Millisecond
	leadShare = 0.25
)

// A window is the ranks' totals at even times, oldest first. It is never changed in place.
type window [][]engine.RankStats

// with begins afresh if the totals have, as they do with each new plan.
func (w window) with(totals []engine.RankStats) window {
	continues := func(before, now engine.RankStats) bool {
		return before.Member.Rank == now.Member.Rank && before.Compute <= now.Compute && before.Wait <= now.Wait
	}
	if len(w) == 0 || !slices.EqualFunc(w[len(w)-1], totals, continues) {
		return window{totals}
	}
	return slices.Concat(w[max(0, len(w)+1-windowSamples):], window{totals})
}

// slowest returns the rank that arrives last at the sums, or in a pipeline holds up the other
// stages, if one clearly does. All ranks leave a sum together, so the last at the next is the
// one that has computed or been paused for longest, and no clocks need agree.
func (w window) slowest() (_ ranks.Member, found bool) {
	if len(w) < 2 || len(w[0]) < 2 {
		return ranks.Member{}, false
	}
	var last ranks.Member
	var longest, second, stepping time.Duration
	for i, now := range w[len(w)-1] {
		before := w[0][i]
		compute := now.Compute - before.Compute
		away := compute + now.Paused - before.Paused
		stepping = max(stepping, away, compute+now.Wait-before.Wait)
		second = max(second, min(longest, away))
		if away > longest {
			last, longest = now.Member, away
		}
	}
	// A rank that works alone keeps nobody waiting.
	lead := longest - second
	return last, second > 0 && lead >= leastLead && lead.Seconds() >= leadShare*stepping.Seconds()
}

// sample keeps each model's window until ctx ends, so that the verdict does not depend on who
// asks, or how often. It leaves the ranks of an idle model asleep.
func (s *Server) sample(ctx context.Context) {
	lastAnswers, cancel := context.WithCancel(ctx)
	cancel()
	ticker := time.NewTicker(samplePeriod)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		for _, m := range s.catalog.loaded() {
			var stats engine.Stats
			if len(m.Placement().Shares) > 1 {
				stats = m.Stats(lastAnswers)
				if stats.Steps != m.sampledSteps || stats.Ranks == nil {
					stats = m.Stats(ctx)
				}
			}
			m.sampledSteps = stats.Steps
			m.window.Store(new(m.recent().with(stats.Ranks)))
		}
	}
}

func (m *instance) recent() window {
	if w := m.window.Load(); w != nil {
		return *w
	}
	return nil
}
