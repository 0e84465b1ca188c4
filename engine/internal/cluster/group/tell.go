package group

import (
	"fmt"
	"slices"
	"time"

	"github.com/goclust/goclust/engine/internal/weights/transfer"
	"github.com/goclust/goclust/ranks"
)

// tellOfGone logs the ranks that the job has shrunk without.
func (g *Group) tellOfGone() {
	gone := slices.DeleteFunc(slices.Clone(g.members), func(mb *member) bool { return mb.gone == "" })
	for _, mb := range gone {
		needed := slices.ContainsFunc(g.models, func(m *Model) bool { return m.state == displaced || m.runsOn(mb.Rank) })
		switch models := len(g.enlisted()); {
		case needed && models == 1:
			g.logger.Warn(mb.why + "; sharing the model out among the rest")
		case needed:
			g.logger.Warn(mb.why + "; sharing the models out among the rest")
		case mb.gone == Left:
			g.logger.Info(mb.why)
		case models == 0:
			g.logger.Warn(mb.why + "; going on with the rest")
		default:
			g.logger.Warn(fmt.Sprintf("%s; it held no share, so carrying on with %d of the ranks", mb.why, len(g.members)-len(gone)))
		}
	}
}

// tellOfPlan logs one that has replaced another.
func (g *Group) tellOfPlan(m *Model, a *arrangement) {
	now, d := m.Status(), m.displacement
	differing := func(a, b *Status) (members []ranks.Member) {
		for _, member := range a.Members {
			if member.Share >= 0 && !b.uses(member.Rank) {
				members = append(members, member.Member)
			}
		}
		return members
	}
	came, went := differing(now, a.before), differing(a.before, now)
	missing := slices.DeleteFunc(slices.Clone(went), func(who ranks.Member) bool { return g.member(who.Rank) != nil })
	switch {
	case a.purpose == recovering && len(missing) > 0:
		g.logger.Warn(fmt.Sprintf("%scarrying on with %d of the ranks after %.1f s, without %s",
			m.label(), len(now.Members), time.Since(d.since).Seconds(), ListRanks(missing)))
	case a.purpose == recovering && transfer.IsChange(d.cause):
		g.logger.Warn(m.label() + "carrying on with the weights that the job began with")
	case a.purpose == recovering:
		g.logger.Warn(fmt.Sprintf("%scarrying on with %d of the ranks after %.1f s", m.label(), len(now.Members), time.Since(d.since).Seconds()))
	case a.purpose == reviving:
		g.logger.Warn(fmt.Sprintf("%sanswering again, on %d of the ranks", m.label(), len(now.Plan.Shares)))
	default:
		text := fmt.Sprintf("%snow on %d of the ranks after a pause of %.1f s", m.label(), len(now.Plan.Shares), time.Since(a.paused).Seconds())
		if came != nil {
			text += ", with " + ListRanks(came)
		}
		if went != nil {
			text += ", without " + ListRanks(went)
		}
		if a.purpose == adapting {
			text += ", to suit its requests: " + describeLoad(m.Wishes.Work)
		}
		g.logger.Info(text)
	}
	switch paged := a.before.Plan.Paging.OnDisk > 0; {
	case now.Plan.Paging.OnDisk > 0 && (!paged || came != nil || went != nil):
		g.logger.Warn(fmt.Sprintf("%s%v; answers are slower until a rank with room comes", m.label(), now.Plan.Paging))
	case now.Plan.Paging.OnDisk == 0 && paged:
		g.logger.Info(m.label() + "all the experts are in memory again")
	}
}

// label begins a line of the log, if there are models to tell apart.
func (m *Model) label() string {
	if m.state == opening || len(m.group.enlisted()) < 2 {
		return ""
	}
	return m.name + ": "
}
