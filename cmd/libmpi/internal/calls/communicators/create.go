package communicators

import (
	"cmp"
	"context"
	"hash/crc32"
	"slices"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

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

func mpiCommCreateFromGroup(call *object.Call, group *object.Group, tag string, info *object.Info, handler *object.Errhandler) (*object.Comm, error) {
	if len(group.Members) == 0 {
		return nil, nil
	}
	if err := needMember("group", group); err != nil {
		return nil, err
	}
	all, err := gather(call.Context(), group.Members, tag)
	if err != nil {
		return nil, err
	}
	return configure(object.World.Derive(all), info, handler), nil
}

func needMember(parameter string, group *object.Group) error {
	if group.Rank() == abi.Undefined {
		return object.Errorf(abi.ErrGroup, "%s does not hold this process; only its members may make the call", parameter)
	}
	return nil
}

// gather makes a Comm of some processes, with no communicator of the program.
func gather(ctx context.Context, processes []int, tag string) (*ranks.Comm, error) {
	return object.World.Private().SubsetWithTag(ctx, ranks.Tag(crc32.ChecksumIEEE([]byte(tag))>>1), processes)
}

func configure(comm *object.Comm, info *object.Info, handler *object.Errhandler) *object.Comm {
	setHints(comm, info)
	comm.Errhandler.Store(handler)
	return comm
}
