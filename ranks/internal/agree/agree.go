// Package agree decides who survives a Shrink, and whom a Grow lets in. It does
// no I/O.
//
// It is single-decree Paxos, with a group's members as the acceptors and each
// hub of the control plane as the proposer of one round. A rank follows one hub
// at a time and never returns to an earlier one, so to follow a hub is to
// promise its round. All members that learn of survivors therefore learn of the
// same ones, whoever dies or is cut off meanwhile.
//
// A Grow is first proposed only once every member has voted for it. So a member
// that will never vote knows that it is called off, and says so with [Motion.Veto].
// Each member enters a Shrink only once it knows that no Grow has replaced the
// group, so the two never both do.
package agree

import (
	"slices"

	"github.com/goclust/goclust/ranks/internal/roster"
)

// Stage is how far an agreement has come.
type Stage int

// The stages, in order. Agreed and Failed are final.
const (
	Open     Stage = iota // votes are awaited
	Proposed              // the voters must accept Survivors
	Agreed                // Survivors go on
	Failed                // there is no majority here, or this member takes no part
)

// Motion is the state of one group's agreement, as a member or a hub sees it.
// A member sends it as its vote whenever it changes, and again to each new hub.
type Motion struct {
	Group     uint64
	Members   Ranks // of the group, as ranks of the job
	Stage     Stage
	Round     int   // in which Survivors were proposed
	Survivors Ranks // in the order of Members. For a Grow they are all, or none if it is called off.

	// Follows is the Group of the same members' last vote, if there was one. Once this one
	// is agreed, all that are left know that one's outcome, and it can be forgotten.
	Follows uint64 `json:",omitempty"`
	// Against is what a member objects to, and from the proposal on what any of Survivors does.
	Against Bits `json:",omitempty"`
	// Calls names a member's call. From the proposal on it has two if those of Survivors differ.
	Calls []string `json:",omitempty"`

	Anchored  bool            `json:",omitempty"` // the job is
	Grow      bool            `json:",omitempty"`
	Newcomers []roster.Member `json:",omitempty"` // whom a Grow lets in
}

// Veto returns the vote of a member that entered a Grow, and has not voted for it.
func (m *Motion) Veto() Motion {
	return Motion{Group: m.Group, Members: m.Members, Stage: Agreed, Anchored: m.Anchored, Grow: true}
}

// Supersedes reports whether m shows that no rank needs the vote that it Follows.
func (m *Motion) Supersedes() bool { return m.Stage == Agreed && m.Follows != 0 }

// Carried reports whether m is a Grow that all members have gone through together.
func (m *Motion) Carried() bool { return m.Grow && m.Stage == Agreed && len(m.Survivors) > 0 }

// NeedsAnchor reports whether the job's rank 0 alone decides m.
func (m *Motion) NeedsAnchor() bool { return m.Anchored && slices.Contains(m.Members, 0) }

// quorum reports whether some members may decide m. Any two sets that may have
// a member in common.
func (m *Motion) quorum(some []int) bool {
	if m.NeedsAnchor() {
		return slices.Contains(some, 0)
	}
	return Majority(some, m.Members)
}

// Final reports whether nothing can change m any more.
func (m *Motion) Final() bool { return m.Stage >= Agreed }

// Hear updates a member's vote from its hub's ruling, and reports whether that
// changed it.
func (m *Motion) Hear(ruling Motion) bool {
	if m.Final() || ruling.Stage == Open || ruling.Stage == m.Stage && ruling.Round == m.Round {
		return false
	}
	*m = ruling
	return true
}

// Majority reports whether some of a group's members may go on without the
// rest. Of two equal halves, that with the group's first rank may.
func Majority(some, members []int) bool {
	return 2*len(some) > len(members) || 2*len(some) == len(members) && slices.Contains(some, members[0])
}

// Tally is a hub's count of the votes of one group.
type Tally struct {
	ruling  Motion
	votes   map[int]Motion
	outcome *Motion // as some rank has learnt it already
	awaited int     // the place in Members of the one whose vote Advance last missed
}

// NewTally starts the count for the group of a vote. A later hub must pass a
// higher round.
func NewTally(vote Motion, round int) *Tally {
	ruling := Motion{Group: vote.Group, Follows: vote.Follows, Members: vote.Members, Round: round, Anchored: vote.Anchored, Grow: vote.Grow}
	return &Tally{ruling: ruling, votes: make(map[int]Motion)}
}

// Ruling returns what the members should hear.
func (t *Tally) Ruling() Motion { return t.ruling }

// Cast takes a member's latest vote, or the outcome from any rank that knows it.
func (t *Tally) Cast(rank int, vote Motion) {
	vote.Members = nil // a copy for each member would take quadratic memory
	if slices.Equal(vote.Survivors, t.ruling.Survivors) {
		vote.Survivors = t.ruling.Survivors
	}
	switch {
	case t.ruling.Final():
	case vote.Stage == Agreed:
		t.outcome = &vote
	default:
		t.votes[rank] = vote
	}
}

// Advance moves the ruling on if the votes allow, and reports whether they did.
// No vote is awaited from a rank that is out. It calls choose for the newcomers
// when it first proposes a Grow.
func (t *Tally) Advance(out func(rank int) bool, choose func(members []int) []roster.Member) bool {
	if t.ruling.Final() {
		return false
	}
	if t.outcome != nil {
		return t.rule(Agreed, *t.outcome)
	}
	if t.awaits(out) {
		return false
	}
	var present, accepted []int
	var latest Motion
	var against Bits
	var calls []string
	for _, rank := range t.ruling.Members {
		vote := t.votes[rank]
		if t.accepts(vote) {
			accepted = append(accepted, rank)
		}
		if out(rank) || vote.Stage == Failed {
			continue
		}
		present = append(present, rank)
		against.include(vote.Against)
		if len(calls) < 2 {
			calls = slices.Compact(append(calls, vote.Calls...))
		}
		if vote.Stage == Proposed && (latest.Stage == Open || vote.Round > latest.Round) {
			latest = vote
		}
	}
	switch {
	case t.ruling.Stage == Proposed && t.ruling.quorum(accepted):
		return t.rule(Agreed, t.ruling)
	case t.ruling.Stage == Proposed || !t.ruling.quorum(present):
		return t.rule(Failed, Motion{Survivors: present})
	case latest.Stage == Proposed:
		return t.rule(Proposed, latest) // some rank may have gone on with it already
	case !t.ruling.Grow:
		return t.rule(Proposed, Motion{Survivors: present, Against: against, Calls: calls})
	case len(present) < len(t.ruling.Members):
		return t.rule(Proposed, Motion{})
	}
	return t.rule(Proposed, Motion{Survivors: present, Newcomers: choose(present)})
}

func (t *Tally) accepts(vote Motion) bool {
	return vote.Stage == Proposed && vote.Round == t.ruling.Round
}

// awaits reports whether some member has yet to vote. It runs for every vote, so it
// starts where it last stopped.
func (t *Tally) awaits(out func(rank int) bool) bool {
	for range t.ruling.Members {
		rank := t.ruling.Members[t.awaited]
		vote, cast := t.votes[rank]
		if !out(rank) && vote.Stage != Failed && (!cast || t.ruling.Stage == Proposed && !t.accepts(vote)) {
			return true
		}
		t.awaited = (t.awaited + 1) % len(t.ruling.Members)
	}
	return false
}

func (t *Tally) rule(stage Stage, as Motion) bool {
	t.ruling.Stage, t.ruling.Survivors, t.ruling.Newcomers = stage, as.Survivors, as.Newcomers
	t.ruling.Against, t.ruling.Calls = as.Against, as.Calls
	if t.ruling.Final() {
		t.votes, t.outcome = nil, nil
	}
	return true
}
