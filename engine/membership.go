package engine

import (
	"context"
	"errors"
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

// Leave takes this rank out of the job in good order. It is for a rank other than 0, and
// runs beside Follow, which then returns nil.
//
// The other ranks fetch this one's shares while the models go on answering, and open texts
// pause once, to switch. If the others cannot hold a model, this rank stays while that has
// open texts. When ctx ends it leaves in any case, and the others recover as from a loss.
// Leave also returns nil if rank 0 closes the group first.
func (g *Group) Leave(ctx context.Context) error {
	if g.held.Leads() {
		return errors.New("rank 0 cannot leave the group that it leads; call Close")
	}
	return g.held.Leave(ctx)
}

// KeepRanks is for rank 0. From then on the group takes in no newcomer, and a rank that
// calls Leave keeps its shares. A server calls it as it begins to drain, since all its
// ranks may have had the same signal. The group still survives a loss.
func (g *Group) KeepRanks() { g.held.KeepRanks() }
