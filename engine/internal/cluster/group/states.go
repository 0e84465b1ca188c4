package group

import (
	"slices"
	"strings"

	"github.com/goclust/goclust/internal/sys/cure"
)

// publish tells the roster what each rank is doing.
func (g *Group) publish() {
	states := make([]RankState, len(g.members))
	for rank, mb := range g.members {
		states[rank].Member, states[rank].Resident = mb.Member, mb.resident
		states[rank].State, states[rank].Why = g.stateOf(mb)
	}
	g.roster.publish(g.job.Load(), states)
}

func (g *Group) stateOf(mb *member) (state, why string) {
	switch {
	case mb.gone != "":
		return mb.gone, mb.why
	case !mb.leaving.IsZero():
		return Leaving, g.whyStaying(mb)
	case mb.trouble != "":
		return Idle, mb.trouble
	case len(g.models) == 0:
		return Idle, "no model is loaded"
	}
	var states, reasons []string
	for _, m := range g.models {
		state, why := g.stateFor(m, mb)
		states, reasons = append(states, state), append(reasons, m.label()+why)
	}
	for _, busy := range []string{Working, Loading} {
		if slices.Contains(states, busy) {
			return busy, ""
		}
	}
	return Idle, strings.Join(reasons, "; ")
}

// stateFor returns what a rank does for one model.
func (g *Group) stateFor(m *Model, mb *member) (state, why string) {
	var next *Status
	if g.arranging == m {
		next = m.aside.decided.Load()
	}
	chosen := next != nil && next.uses(mb.Rank)
	switch {
	case m.unfit[mb.Rank] != "":
		return Idle, m.unfit[mb.Rank]
	case m.state == broken:
		return Idle, m.refusal.Error()
	case m.state == opening || m.state == displaced || g.isStalled(m) || chosen && m.aside.phase.Load() == switching:
		return Loading, ""
	case m.runsOn(mb.Rank):
		return Working, ""
	case chosen:
		return Loading, ""
	case m.passed[mb.Rank] != "":
		return Idle, m.passed[mb.Rank]
	case g.keepsRanks.Load():
		return Idle, "the group takes in no more ranks"
	}
	return Loading, ""
}

// isStalled reports whether a model's plan has lost a rank, and is yet to be displaced.
func (g *Group) isStalled(m *Model) bool {
	return m.state == running && slices.ContainsFunc(m.Status().Members, func(member Member) bool {
		mb := g.member(member.Rank)
		return member.Share >= 0 && (mb == nil || mb.gone != "")
	})
}

func (g *Group) whyStaying(mb *member) string {
	for _, m := range g.models {
		if m.runsOn(mb.Rank) && m.stuck != nil {
			problem, _ := cure.Of(m.stuck)
			return m.label() + "it stays while texts are open, since without it " + problem
		}
	}
	return ""
}
