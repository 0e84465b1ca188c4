package object

import (
	"slices"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/ranks"
)

// Group is some processes, in an order. It never changes.
type Group struct {
	Handle  abi.Handle
	Members []int // by their ranks in the job
}

var emptyGroup = &Group{Handle: abi.GroupEmpty}

func init() { Groups.Predefine(abi.GroupEmpty, emptyGroup) }

// NewGroup returns a group with a handle, for the program. It keeps members.
func NewGroup(members []int) *Group {
	if len(members) == 0 {
		return emptyGroup
	}
	g := &Group{Members: members}
	g.Handle = Groups.Add(g)
	return g
}

// GroupOf returns count members of c from first on, as a group with no handle.
func GroupOf(c *ranks.Comm, first, count int) *Group {
	members := make([]int, count)
	for i := range members {
		members[i] = c.Member(first + i).Rank
	}
	return &Group{Members: members}
}

// Rank returns that of this process in g, or abi.Undefined.
func (g *Group) Rank() int {
	if rank := slices.Index(g.Members, World.Rank); rank >= 0 {
		return rank
	}
	return abi.Undefined
}

// RanksOf returns the rank in g of each of some processes, or abi.Undefined.
func (g *Group) RanksOf(processes []int) []int {
	places := make(map[int]int, len(g.Members))
	for rank, member := range g.Members {
		places[member] = rank
	}
	found := make([]int, len(processes))
	for i, process := range processes {
		rank, isMember := places[process]
		if !isMember {
			rank = abi.Undefined
		}
		found[i] = rank
	}
	return found
}
