package hosts

import (
	"context"
	"sync"
	"time"

	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/job/launchrpc"
	"github.com/goclust/goclust/internal/job/status"
	"github.com/goclust/goclust/ranks"
)

// lookPeriod is how often a Tracker looks for silence, of which a group gives no word.
const lookPeriod = 500 * time.Millisecond

// A Tracker keeps a [View] up to date. Its methods are safe for concurrent use.
type Tracker struct {
	mu       sync.Mutex
	ranks    func() []engine.RankState
	launcher launchrpc.Hosts
	view     View
}

// NewTracker shows the ranks of c as loading, until it follows their group.
func NewTracker(c *ranks.Comm) *Tracker {
	var first []engine.RankState
	for rank := range c.Size() {
		first = append(first, engine.RankState{Member: c.Member(rank), State: string(status.Loading), Since: time.Now()})
	}
	t := &Tracker{ranks: func() []engine.RankState { return first }}
	t.View()
	return t
}

// View returns at once.
func (t *Tracker) View() View {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.view = t.view.Next(t.ranks(), t.launcher, time.Now())
	return t.view
}

// Hear takes the launcher's picture.
func (t *Tracker) Hear(hosts launchrpc.Hosts) {
	t.mu.Lock()
	t.launcher = hosts
	t.mu.Unlock()
	t.View()
}

// Follow notes each change of a group until ctx ends, so that no event waits for a reader.
// It calls joined for each newcomer on a host that is not the launcher's.
func (t *Tracker) Follow(ctx context.Context, g *engine.Group, joined func(ranks.Member)) {
	t.mu.Lock()
	first := t.ranks()
	latest := first[len(first)-1].Member.Rank
	t.ranks = g.Ranks
	t.mu.Unlock()
	ticker := time.NewTicker(lookPeriod)
	defer ticker.Stop()
	for ctx.Err() == nil {
		changed := g.Changed()
		states, view, known := g.Ranks(), t.View(), latest
		for _, r := range states {
			if r.Member.Rank > known && !view.launched[r.Member.Host] {
				joined(r.Member)
			}
			latest = max(latest, r.Member.Rank)
		}
		select {
		case <-changed:
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}
