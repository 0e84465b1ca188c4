package communicators

import (
	"slices"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func mpiGroupSize(_ *object.Call, group *object.Group) int { return len(group.Members) }

func mpiGroupRank(_ *object.Call, group *object.Group) int { return group.Rank() }

func mpiGroupFree(_ *object.Call, group *object.Group) {
	if !object.Predefined(group.Handle) {
		object.Groups.Remove(group.Handle)
	}
}

func mpiGroupCompare(_ *object.Call, a, b *object.Group) int { return compare(a, b) }

func compare(a, b *object.Group) int {
	switch {
	case slices.Equal(a.Members, b.Members):
		return abi.Ident
	case len(a.Members) == len(b.Members) && len(without(a.Members, b.Members)) == 0:
		return abi.Similar
	}
	return abi.Unequal
}

// without returns those of some that are not among others, in their order.
func without(some, others []int) []int {
	excluded := make(map[int]bool, len(others))
	for _, other := range others {
		excluded[other] = true
	}
	return slices.DeleteFunc(slices.Clone(some), func(member int) bool { return excluded[member] })
}

func mpiGroupUnion(_ *object.Call, a, b *object.Group) *object.Group {
	return object.NewGroup(slices.Concat(a.Members, without(b.Members, a.Members)))
}

func mpiGroupIntersection(_ *object.Call, a, b *object.Group) *object.Group {
	return object.NewGroup(without(a.Members, without(a.Members, b.Members)))
}

func mpiGroupDifference(_ *object.Call, a, b *object.Group) *object.Group {
	return object.NewGroup(without(a.Members, b.Members))
}

func mpiGroupTranslateRanks(_ *object.Call, from *object.Group, n int, ranks abi.Ints, to *object.Group, results abi.Ints) error {
	asked, err := read("ranks1", ranks, n)
	if err != nil {
		return err
	}
	processes := slices.Clone(asked)
	for i, rank := range asked {
		if rank == abi.ProcNull {
			continue
		}
		if err := checkRank("ranks1", rank, len(from.Members)); err != nil {
			return err
		}
		processes[i] = from.Members[rank]
	}
	found := to.RanksOf(processes)
	for i, rank := range asked {
		if rank == abi.ProcNull {
			found[i] = rank
		}
	}
	return write("ranks2", results, n, found)
}

func mpiGroupIncl(_ *object.Call, group *object.Group, n int, ranks abi.Ints) (*object.Group, error) {
	return including(listed(group, n, ranks))
}

func mpiGroupExcl(_ *object.Call, group *object.Group, n int, ranks abi.Ints) (*object.Group, error) {
	return excluding(listed(group, n, ranks))
}

func mpiGroupRangeIncl(_ *object.Call, group *object.Group, n int, ranges abi.Ints) (*object.Group, error) {
	return including(inRanges(group, n, ranges))
}

func mpiGroupRangeExcl(_ *object.Call, group *object.Group, n int, ranges abi.Ints) (*object.Group, error) {
	return excluding(inRanges(group, n, ranges))
}

// choice is some members of a group, each once.
type choice struct {
	from    *object.Group
	members []int
	taken   []bool // by rank
}

func newChoice(from *object.Group) *choice {
	return &choice{from: from, taken: make([]bool, len(from.Members))}
}

// add reports false for a rank that was chosen before.
func (c *choice) add(rank int) bool {
	if c.taken[rank] {
		return false
	}
	c.members, c.taken[rank] = append(c.members, c.from.Members[rank]), true
	return true
}

func including(c *choice, err error) (*object.Group, error) {
	if err != nil {
		return nil, err
	}
	return object.NewGroup(c.members), nil
}

func excluding(c *choice, err error) (*object.Group, error) {
	if err != nil {
		return nil, err
	}
	return object.NewGroup(without(c.from.Members, c.members)), nil
}

func listed(group *object.Group, n int, array abi.Ints) (*choice, error) {
	ranks, err := readRanks("ranks", array, n, len(group.Members))
	if err != nil {
		return nil, err
	}
	c := newChoice(group)
	for _, rank := range ranks {
		if !c.add(rank) {
			return nil, object.Errorf(abi.ErrRank, "ranks holds %d twice; list each once", rank)
		}
	}
	return c, nil
}

func inRanges(group *object.Group, n int, array abi.Ints) (*choice, error) {
	if err := checkArray("ranges", array.Address, n); err != nil {
		return nil, err
	}
	c, size := newChoice(group), len(group.Members)
	for i := range n {
		first, bound, stride := array.At(3*i), array.At(3*i+1), array.At(3*i+2)
		if stride == 0 || (bound-first)*stride < 0 {
			return nil, object.Errorf(abi.ErrArg, "ranges[%d] cannot get from %d to %d with a stride of %d", i, first, bound, stride)
		}
		steps := (bound - first) / stride
		if last := first + steps*stride; min(first, last) < 0 || max(first, last) >= size {
			return nil, object.Errorf(abi.ErrArg, "ranges[%d] runs from %d to %d, but ranks run from 0 to %d", i, first, last, size-1)
		}
		for step := range steps + 1 {
			if rank := first + step*stride; !c.add(rank) {
				return nil, object.Errorf(abi.ErrArg, "ranges[%d] holds rank %d, as an earlier range does; they must not overlap", i, rank)
			}
		}
	}
	return c, nil
}
