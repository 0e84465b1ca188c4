package group

import (
	"slices"
)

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
