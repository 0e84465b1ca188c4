package engine

import (
	"time"

	"github.com/goclust/goclust/ranks"
)

// A RankState says what one rank of a [Group] is doing.
type RankState struct {
	Member ranks.Member
	// State is "working", "loading", "idle", "silent", "leaving", "lost" or "left".
	State string
	Why   string // it is in that state, if there is more to say
	Since time.Time

	_ [0]func()
}

// Ranks returns the group's ranks in order, and then the last 64 that are gone. It is
// for rank 0, and returns at once whatever the ranks are doing.
func (g *Group) Ranks() []RankState {
	var all []RankState
	for _, s := range g.held.Ranks() {
		all = append(all, RankState{Member: s.Member, State: s.State, Why: s.Why, Since: s.Since})
	}
	return all
}

// Changed returns a channel that is closed at the next change of [Group.Ranks], other
// than silence, or of [Group.Err]. To miss no change, call it before them.
func (g *Group) Changed() <-chan struct{} { return g.held.Changed() }

// Err returns nil while the group runs, and then why it has ended. It is for rank 0,
// and returns at once.
func (g *Group) Err() error { return g.held.Err() }
