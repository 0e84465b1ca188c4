package group

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/goclust/goclust/ranks"
)

// A member is what rank 0 knows of a rank of the job.
type member struct {
	ranks.Member
	newcomer  bool
	trouble   string    // why it cannot work
	leaving   time.Time // when it asked to, if it has
	dismissed bool
	gone, why string // Lost or Left, once it is
}

// enrol brings the members up to date with a new Comm of the job.
func (g *Group) enrol(job *ranks.Comm) {
	var members []*member
	for _, who := range membersOf(job) {
		known := g.member(who.Rank)
		if known == nil {
			known = &member{Member: who}
		}
		members = append(members, known)
	}
	g.members = members
	isGone := func(rank int, _ string) bool { return g.member(rank) == nil }
	for _, m := range g.models {
		maps.DeleteFunc(m.passed, isGone)
		maps.DeleteFunc(m.unfit, isGone)
	}
	g.ledger.keepTo(func(rank int) bool { return g.member(rank) != nil })
	g.publish()
}

// member takes a rank in the whole job, and returns nil for one that is gone.
func (g *Group) member(rank int) *member {
	i := slices.IndexFunc(g.members, func(mb *member) bool { return mb.Rank == rank })
	if i < 0 {
		return nil
	}
	return g.members[i]
}

// hear takes in a roll call.
func (g *Group) hear(all []greeting) {
	for rank, said := range all {
		mb := g.members[rank]
		if said.Trouble != "" && mb.trouble == "" {
			g.logger.Warn(fmt.Sprintf("%s stays idle: %s", mb, said.Trouble))
		}
		mb.newcomer, mb.trouble = said.Newcomer, said.Trouble
		mb.dismissed = false // another rank's going may have overtaken that order
		if said.Leaving {
			g.noteLeaving(mb)
		}
	}
}

// noteGone records on rank 0 that some ranks are, and why if that is known.
func (g *Group) noteGone(gone []ranks.Member, cause error) {
	if !g.leads {
		return
	}
	g.losses++
	for _, who := range gone {
		mb := g.member(who.Rank)
		if mb == nil || mb.gone != "" || g.isFirst(who) {
			continue
		}
		mb.gone, mb.why = Lost, fmt.Sprint(who, " was lost")
		if cause != nil {
			mb.why = cause.Error()
		}
		left := fmt.Sprint(who, " left the job")
		if mb.dismissed || strings.Contains(mb.why, left) || cause == nil && !mb.leaving.IsZero() {
			mb.gone, mb.why = Left, left
		}
	}
	g.publish()
}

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

// mostSeats bounds the places that are kept for hosts which are away.
const mostSeats = 256

// seats are a host's name for each rank that it has had at once, in the order of first
// appearance. Plans take the ranks in that order, so a host that returns under a new
// rank's number finds its old place.
type seats []string

// assign returns the ranks, which are on these hosts, in the order of their seats.
func (s *seats) assign(hosts []string) []int {
	sitters := slices.Repeat([]int{-1}, len(*s))
	var standing []int
	for rank, host := range hosts {
		seat := 0
		for seat < len(*s) && ((*s)[seat] != host || sitters[seat] >= 0) {
			seat++
		}
		if seat < len(*s) {
			sitters[seat] = rank
		} else {
			standing = append(standing, rank)
		}
	}
	// The job's first ranks keep their order. A later one sits beside others of its host.
	known := slices.Clone(*s)
	for _, rank := range standing {
		seat := len(*s)
		for slices.Contains(known, hosts[rank]) && (*s)[seat-1] != hosts[rank] {
			seat--
		}
		*s, sitters = slices.Insert(*s, seat, hosts[rank]), slices.Insert(sitters, seat, rank)
	}
	for len(*s) > len(hosts)+mostSeats {
		empty := slices.Index(sitters, -1)
		*s, sitters = slices.Delete(*s, empty, empty+1), slices.Delete(sitters, empty, empty+1)
	}
	return slices.DeleteFunc(sitters, func(rank int) bool { return rank < 0 })
}

// cast returns the ranks that take part in arranging a model: first those that may get
// shares, and then those that are leaving, which may have its files. It also tells the
// model which of them it can do without.
func (g *Group) cast(m *Model) (planners, leavers []int) {
	hosts := make([]string, len(g.members))
	for rank, mb := range g.members {
		hosts[rank] = mb.Host
	}
	m.spare, m.losses = map[int]bool{}, g.losses
	last := m.Status()
	for _, rank := range g.seats.assign(hosts) {
		mb := g.members[rank]
		m.spare[mb.Rank] = mb.newcomer && last == nil || last != nil && !last.uses(mb.Rank)
		switch {
		case mb.trouble != "" || m.unfit[mb.Rank] != "":
		case g.isLeaving(mb) && !m.needsLeavers:
			leavers = append(leavers, rank)
		default:
			planners = append(planners, rank)
		}
	}
	return planners, leavers
}
