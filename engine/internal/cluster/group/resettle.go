package group

import (
	"context"
	"errors"
	"slices"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/cluster/stage"
)

// A purpose is why a model is shared out again. Earlier ones come first.
type purpose int

const (
	recovering  purpose = iota // its steps have ended, and requests wait
	handingOver                // some of its ranks are leaving
	reviving                   // it refuses requests, and there may be room now
	growing                    // there are ranks that it has not considered
	adapting                   // its load has changed
)

var errOvertaken = errors.New("the ranks have changed again")

// resettle takes the next step toward plans that suit the ranks. One model is shared out at a time.
func (g *Group) resettle(ctx context.Context) error {
	if m := g.arranging; m != nil && stage.IsClosed(m.aside.done) {
		g.conclude(ctx, m)
	}
	for _, m := range g.enlisted() {
		if err := g.examine(ctx, m); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(g.models, func(m *Model) bool { return m.state == displaced }) {
		g.noneDisplaced()
	}
	due := g.dueToLeave()
	next, why := g.mostUrgent(due)
	if m := g.arranging; m != nil {
		if !g.overtakes(m.aside, next, why, due) || !m.aside.abandon() {
			return nil
		}
		m.cutShort(errOvertaken)
		return g.resettle(ctx)
	}
	free := slices.DeleteFunc(due, func(mb *member) bool { return !g.mayGo(mb) })
	switch {
	case slices.ContainsFunc(g.members, func(mb *member) bool { return mb.dismissed }):
		return nil // no collective can end before it has gone
	case len(free) > 0 && (next == nil || why > handingOver):
		return g.dismiss(ctx, free)
	case next != nil:
		return g.begin(ctx, next, why)
	}
	return nil
}

func (g *Group) mostUrgent(due []*member) (next *Model, why purpose) {
	for _, m := range g.enlisted() {
		own, wanted := g.wants(m, due)
		if wanted && (next == nil || own < why || own == why && g.urgency(m) > g.urgency(next)) {
			next, why = m, own
		}
	}
	return next, why
}

// urgency puts models with open texts first: they are soonest back, and surest of room. Only
// an encoder's copies come before them, if a mixture could fill their memory with experts.
func (g *Group) urgency(m *Model) int {
	mayPage := func(other *Model) bool { return plan.MayPage(&other.shape) }
	switch {
	case m.Status().Plan.Copies && slices.ContainsFunc(g.enlisted(), mayPage):
		return 2
	case m.Leader.Longest() > 0:
		return 1
	}
	return 0
}

// wants returns why a model should be shared out again, if it should.
func (g *Group) wants(m *Model, due []*member) (_ purpose, wanted bool) {
	if m.state == displaced {
		return recovering, true
	}
	if g.keepsRanks.Load() {
		return 0, false
	}
	fresh := m.retrying || slices.ContainsFunc(g.members, func(mb *member) bool { return g.isNewTo(m, mb) })
	switch {
	case slices.ContainsFunc(due, func(mb *member) bool { return m.runsOn(mb.Rank) }):
		return handingOver, m.stuck == nil || fresh
	case g.loadsWaiting.Load() > 0:
		return 0, false
	case m.state == standingBy:
		return reviving, fresh
	}
	soonLeft := slices.ContainsFunc(g.members, func(mb *member) bool { return g.isLeaving(mb) && m.runsOn(mb.Rank) })
	if fresh {
		return growing, m.state == running && !soonLeft
	}
	return adapting, m.state == running && !soonLeft && m.adaptation.wanted
}

// isNewTo reports whether a model has yet to consider a rank.
func (g *Group) isNewTo(m *Model, mb *member) bool {
	return mb.trouble == "" && mb.leaving.IsZero() && !m.runsOn(mb.Rank) && m.passed[mb.Rank] == "" && m.unfit[mb.Rank] == ""
}

// overtakes reports whether an arrangement should be given up. What it has fetched stays cached.
func (g *Group) overtakes(a *arrangement, next *Model, why purpose, due []*member) bool {
	planned := func(mb *member) bool { return slices.Contains(a.candidates, mb.Rank) }
	switch {
	case a.purpose == recovering:
		return false
	case g.keepsRanks.Load() || next != nil && why < a.purpose || a.model.state == displaced || slices.ContainsFunc(due, planned):
		return true
	case a.purpose < growing:
		return false
	}
	// Ranks that come together cost one pause.
	later := slices.ContainsFunc(g.members, func(mb *member) bool { return !planned(mb) && g.isNewTo(a.model, mb) })
	return later || g.loadsWaiting.Load() > 0 || slices.ContainsFunc(due, g.mayGo)
}

// begin has the ranks share a model out again, beside the orders.
func (g *Group) begin(ctx context.Context, m *Model, why purpose) error {
	planners, leavers := g.cast(m)
	if why >= growing {
		leavers = nil
	}
	m.adaptation.wanted = m.adaptation.wanted && why != adapting
	o := order{kind: reload, model: m.id, planners: int64(len(planners))}
	if m.state == running {
		o.kind = move
	}
	if err := g.order(ctx, o, slices.Concat(planners, leavers)); err != nil {
		return err
	}
	c, err := g.comm.Split(ctx, 0, 0)
	if err != nil {
		return err
	}
	a := m.prepareAside(c, o)
	a.purpose, a.before, a.fileState = why, m.Status(), m.Weights.CopyState()
	a.again = why == growing && m.retrying
	for _, rank := range planners {
		a.candidates = append(a.candidates, g.members[rank].Rank)
	}
	g.arranging = m
	a.start(ctx, m.rearrange)
	return nil
}

func (g *Group) noneDisplaced() {
	if g.settled != nil {
		close(g.settled)
		g.settled = nil
	}
}
