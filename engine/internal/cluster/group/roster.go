package group

import (
	"slices"
	"sync"
	"time"

	"github.com/goclust/goclust/ranks"
)

// The states of a rank.
const (
	Working = "working"
	Loading = "loading"
	Idle    = "idle"
	Silent  = "silent"
	Leaving = "leaving"
	Lost    = "lost"
	Left    = "left"
)

// mostGone is how many ranks stay listed once they are lost or have left.
const mostGone = 64

// A RankState is what a rank is doing, and since when.
type RankState struct {
	Member     ranks.Member
	State, Why string
	Since      time.Time
	Resident   int64 // bytes, when it last loaded or freed a share
}

// A roster is what rank 0 last made of the ranks, for goroutines that cannot wait.
type roster struct {
	mu      sync.Mutex
	comm    *ranks.Comm
	present []RankState // by rank in comm
	gone    []RankState // oldest first
	end     error
	changed chan struct{} // nil while nobody waits
}

// publish takes the state of each rank of a Comm. It sets their times.
func (r *roster) publish(c *ranks.Comm, states []RankState) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range states {
		s := &states[i]
		s.Since = time.Now()
		if old := stateOf(r.present, s.Member); old != nil && old.State == s.State {
			s.Since = old.Since
		}
	}
	for _, old := range r.present {
		if stateOf(states, old.Member) == nil {
			r.gone = append(r.gone, old)
		}
	}
	r.gone = slices.Delete(r.gone, 0, max(0, len(r.gone)-mostGone))
	same := func(a, b RankState) bool {
		return a.Member.Rank == b.Member.Rank && a.State == b.State && a.Why == b.Why
	}
	if !slices.EqualFunc(states, r.present, same) {
		r.announce()
	}
	r.comm, r.present = c, states
}

func stateOf(states []RankState, member ranks.Member) *RankState {
	i := slices.IndexFunc(states, func(s RankState) bool { return s.Member.Rank == member.Rank })
	if i < 0 {
		return nil
	}
	return &states[i]
}

// lastWord says why and when a rank has gone.
func (r *roster) lastWord(member ranks.Member) RankState {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := stateOf(r.gone, member); s != nil {
		return *s
	}
	return RankState{Why: member.String() + " was lost", Since: time.Now()}
}

// finish records why the group has ended.
func (r *roster) finish(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.end = err
	r.announce()
}

func (r *roster) announce() {
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}

// Ranks returns the members in order, and then those that are gone.
func (g *Group) Ranks() []RankState {
	r := &g.roster
	r.mu.Lock()
	defer r.mu.Unlock()
	all := slices.Concat(r.present, r.gone)
	for rank, s := range r.present {
		if silence := r.comm.Silence(rank); silence > 0 && s.State != Lost && s.State != Left && r.end == nil {
			s.State, s.Why, s.Since = Silent, "its heartbeats are overdue", time.Now().Add(-silence)
			all[rank] = s
		}
	}
	return all
}

// Changed returns a channel that is closed at the next change of Ranks or Err.
func (g *Group) Changed() <-chan struct{} {
	r := &g.roster
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.changed == nil {
		r.changed = make(chan struct{})
	}
	return r.changed
}

// Err returns why rank 0 no longer leads the group, or nil while it does.
func (g *Group) Err() error {
	g.roster.mu.Lock()
	defer g.roster.mu.Unlock()
	return g.roster.end
}
