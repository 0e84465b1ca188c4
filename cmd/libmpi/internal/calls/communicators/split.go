package communicators

import (
	"cmp"
	"context"
	"slices"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

func mpiCommSplit(call *object.Call, comm *object.Comm, color, key int) (*object.Comm, error) {
	if color < 0 && color != abi.Undefined {
		return nil, object.Errorf(abi.ErrArg, "color is %d; give 0 or more, or MPI_UNDEFINED", color)
	}
	return split(call.Context(), comm, color, key)
}

// split returns nil for a negative color.
func split(ctx context.Context, comm *object.Comm, color, key int) (*object.Comm, error) {
	if comm.FirstLocal() > 0 {
		key += 1 << 32 // beyond any key of the other group
	}
	all, err := comm.Ranks.Split(ctx, color, key)
	if err != nil {
		return nil, err
	}
	return deriveLike(ctx, comm, all)
}

// deriveLike returns a communicator of comm's kind. all has some of its members, with the
// groups in the same order. An intercommunicator that would lack a group is nil.
func deriveLike(ctx context.Context, comm *object.Comm, all *ranks.Comm) (*object.Comm, error) {
	if comm.Local == nil || all == nil {
		return comm.Derive(all), nil
	}
	var local []int
	for rank, old := range comm.Group().RanksOf(processesOf(all)) {
		if old != abi.Undefined {
			local = append(local, rank)
		}
	}
	if len(local) == all.Size() {
		all.Release()
		return nil, nil
	}
	return deriveInter(ctx, comm, all, local)
}

// deriveInter returns an intercommunicator whose local group has these ranks in all.
func deriveInter(ctx context.Context, comm *object.Comm, all *ranks.Comm, local []int) (*object.Comm, error) {
	own, err := all.Subset(ctx, local)
	if err != nil {
		all.Release()
		return nil, err
	}
	return comm.DeriveInter(all, own), nil
}

// processesOf returns the members' ranks in the job.
func processesOf(c *ranks.Comm) []int {
	processes := make([]int, c.Size())
	for rank := range processes {
		processes[rank] = c.Member(rank).Rank
	}
	return processes
}

func mpiCommCreate(call *object.Call, comm *object.Comm, group *object.Group) (*object.Comm, error) {
	members, err := within(comm, group)
	if err != nil {
		return nil, err
	}
	color, key := 0, group.Rank()
	switch {
	case key == abi.Undefined:
		color = abi.Undefined
	case comm.Local == nil:
		color = slices.Min(members) // disjoint groups make a communicator each
	}
	made, err := split(call.Context(), comm, color, key)
	if made != nil && !slices.Equal(made.Group().Members, group.Members) {
		made.Free()
		return nil, object.Errorf(abi.ErrGroup, "group is not the same on all of its members; each must pass the same ranks in the same order")
	}
	return made, err
}

func mpiCommCreateGroup(call *object.Call, comm *object.Comm, group *object.Group, tag int) (*object.Comm, error) {
	members, err := within(comm, group)
	if err := cmp.Or(needIntra("comm", comm), checkTag(tag), err); err != nil {
		return nil, err
	}
	all, err := comm.Ranks.SubsetWithTag(call.Context(), ranks.Tag(tag), members)
	return comm.Derive(all), err
}

// within returns the ranks that a group's members have in comm's local group.
func within(comm *object.Comm, group *object.Group) ([]int, error) {
	members := comm.Group().RanksOf(group.Members)
	if stranger := slices.Index(members, abi.Undefined); stranger >= 0 {
		return nil, object.Errorf(abi.ErrGroup, "rank %d of group is no member of comm; give a subset of comm's group", stranger)
	}
	return members, nil
}
