package roster

import "slices"

// Set is some members in the order of their numbers. Every rank keeps several of
// the whole job, and a map would take five times the memory.
type Set []*Member

func (s Set) search(rank int) (int, bool) {
	return slices.BinarySearchFunc(s, rank, func(m *Member, rank int) int { return m.Rank - rank })
}

// Find returns nil if no member has that number.
func (s Set) Find(rank int) *Member {
	if i, found := s.search(rank); found {
		return s[i]
	}
	return nil
}

// Add adds members, in place of any with the same numbers.
func (s *Set) Add(members []Member) {
	*s = slices.Grow(*s, len(members))
	for i := range members {
		m := &members[i]
		if at, found := s.search(m.Rank); found {
			(*s)[at] = m
		} else {
			*s = slices.Insert(*s, at, m)
		}
	}
}

// Remove does nothing if no member has that number.
func (s *Set) Remove(rank int) {
	if i, found := s.search(rank); found {
		*s = slices.Delete(*s, i, i+1)
	}
}
