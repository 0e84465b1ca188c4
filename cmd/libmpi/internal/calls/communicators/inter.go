package communicators

import (
	"cmp"
	"context"
	"slices"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

func mpiIntercommCreate(call *object.Call, local *object.Comm, leader int, peer *object.Comm, remoteLeader, tag int) (*object.Comm, error) {
	err := cmp.Or(needIntra("local_comm", local), checkRank("local_leader", leader, local.Size))
	var bridge ranks.Bridge
	if err == nil && local.Rank == leader {
		bridge, err = bridgeTo(local, peer, remoteLeader, tag)
	}
	if err != nil {
		return nil, err
	}
	all, err := local.Ranks.Union(call.Context(), leader, bridge)
	if err != nil {
		return nil, err
	}
	return deriveInter(call.Context(), local, all, local.Group())
}

func bridgeTo(local, peer *object.Comm, remoteLeader, tag int) (ranks.Bridge, error) {
	if peer == nil {
		return ranks.Bridge{}, object.Errorf(abi.ErrComm, "peer_comm is null, or has been freed; the leader must give one that holds both leaders")
	}
	if err := cmp.Or(checkRank("remote_leader", remoteLeader, peer.Peers), checkTag(tag)); err != nil {
		return ranks.Bridge{}, err
	}
	bridge := ranks.Bridge{Comm: peer.Ranks, Peer: peer.FirstPeer + remoteLeader, Tag: ranks.Tag(tag)}
	if slices.Contains(local.Group().Members, peer.Ranks.Member(bridge.Peer).Rank) {
		return bridge, object.Errorf(abi.ErrRank, "remote_leader is %d, which is a member of local_comm; the groups must have none in common", remoteLeader)
	}
	return bridge, nil
}

func mpiIntercommCreateFromGroups(call *object.Call, local *object.Group, leader int, remote *object.Group, remoteLeader int,
	tag string, info *object.Info, handler *object.Errhandler,
) (*object.Comm, error) {
	if len(local.Members) == 0 || len(remote.Members) == 0 {
		return nil, nil
	}
	err := cmp.Or(needMember("local_group", local), checkRank("local_leader", leader, len(local.Members)), checkRank("remote_leader", remoteLeader, len(remote.Members)))
	if err != nil {
		return nil, err
	}
	if len(without(local.Members, remote.Members)) < len(local.Members) {
		return nil, object.Errorf(abi.ErrGroup, "local_group and remote_group have a member in common; each process may be in only one")
	}
	sides := [][]int{local.Members, remote.Members}
	slices.SortFunc(sides, slices.Compare)
	all, err := gather(call.Context(), slices.Concat(sides...), tag)
	if err != nil {
		return nil, err
	}
	inter, err := deriveInter(call.Context(), object.World, all, local)
	if err != nil {
		return nil, err
	}
	return configure(inter, info, handler), nil
}

func mpiIntercommMerge(call *object.Call, inter *object.Comm, high bool) (*object.Comm, error) {
	if err := needInter("intercomm", inter); err != nil {
		return nil, err
	}
	key := 0
	if high {
		key = 1
	}
	all, err := inter.Ranks.Split(call.Context(), 0, key)
	return inter.Derive(all), err
}

// deriveLike returns a communicator of comm's kind. all has some of its members, with the
// groups in the same order.
func deriveLike(ctx context.Context, comm *object.Comm, all *ranks.Comm) (*object.Comm, error) {
	if comm.Local == nil || all == nil {
		return comm.Derive(all), nil
	}
	return deriveInter(ctx, comm, all, comm.Group())
}

// deriveInter returns an intercommunicator between the members of all that are in side and
// the rest, or nil if there is no rest.
func deriveInter(ctx context.Context, parent *object.Comm, all *ranks.Comm, side *object.Group) (*object.Comm, error) {
	var local []int
	for rank, place := range side.RanksOf(object.GroupOf(all, 0, all.Size()).Members) {
		if place != abi.Undefined {
			local = append(local, rank)
		}
	}
	if len(local) == all.Size() {
		all.Release()
		return nil, nil
	}
	own, err := all.Subset(ctx, local)
	if err != nil {
		all.Release()
		return nil, err
	}
	return parent.DeriveInter(all, own), nil
}
