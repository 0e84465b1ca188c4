package group

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/ranks"
)

// Status is how a model is shared out. It does not change.
type Status struct {
	Plan    *plan.Plan // for rank 0 and the ranks that work
	Members []Member   // those, and the ranks that it leaves idle
	// These are this rank's.
	Settings    stage.Settings
	WeightBytes int64
}

// A Member is a rank that a plan has considered.
type Member struct {
	ranks.Member
	Link        string // from this rank
	Accelerator string // its name, or "" for the CPU
	Free        float64
	Share       int    // its index in the plan, or -1
	Why         string // it has none
}

// Status returns nil until the model is arranged.
func (m *Model) Status() *Status { return m.status.Load() }

// amend replaces the status, if there is one, by a changed copy.
func (m *Model) amend(change func(*Status)) {
	for old := m.Status(); old != nil; old = m.Status() {
		s := *old
		s.Members = slices.Clone(s.Members)
		change(&s)
		if m.status.CompareAndSwap(old, &s) {
			return
		}
	}
}

// shareOf takes a rank in the arrangement. One that is leaving has no status, and no share.
func (s *Status) shareOf(rank int) int {
	if s == nil {
		return -1
	}
	return s.Members[rank].Share
}

// uses takes a rank in the whole job.
func (s *Status) uses(rank int) bool {
	return slices.ContainsFunc(s.Members, func(member Member) bool { return member.Rank == rank && member.Share >= 0 })
}

// layoutAmong numbers the plan's ranks by their places in a list of the job's, which has them all.
func (s *Status) layoutAmong(ranks []int) plan.Layout {
	names := make([]int, len(s.Plan.Shares))
	for _, member := range s.Members {
		if member.Share >= 0 {
			names[member.Share] = slices.Index(ranks, member.Rank)
		}
	}
	return s.Plan.Renumber(names, len(ranks))
}

// dropIdle forgets the idle members that have gone.
func (s *Status) dropIdle(job *ranks.Comm) {
	s.Members = slices.DeleteFunc(s.Members, func(member Member) bool { return member.Share < 0 && !holds(job, member.Member) })
}

// addIdle lists some members, unless they are already.
func (s *Status) addIdle(idle []Member) {
	for _, member := range idle {
		if !slices.ContainsFunc(s.Members, func(old Member) bool { return old.Rank == member.Rank }) {
			s.Members = append(s.Members, member)
		}
	}
}
