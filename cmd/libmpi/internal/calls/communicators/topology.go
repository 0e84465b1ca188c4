package communicators

import (
	"context"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func mpiTopoTest(_ *object.Call, comm *object.Comm) int {
	if comm.Topology == nil {
		return abi.Undefined
	}
	return comm.Topology.Kind
}

var topologyMakers = map[int]string{abi.Cart: "MPI_Cart_create", abi.Graph: "MPI_Graph_create", abi.DistGraph: "MPI_Dist_graph_create"}

func topologyOf(comm *object.Comm, kind int) (*object.Topology, error) {
	if t := comm.Topology; t != nil && t.Kind == kind {
		return t, nil
	}
	return nil, object.Errorf(abi.ErrTopology, "comm has no topology of this kind; give one from %s", topologyMakers[kind])
}

// placeAmong returns this rank's in a topology of the first so many. None is ever moved.
func placeAmong(comm *object.Comm, nodes int) int {
	if comm.Rank >= nodes {
		return abi.Undefined
	}
	return comm.Rank
}

// arrange returns a communicator of the first so many ranks, or nil to any other. Only
// those call describe.
func arrange(ctx context.Context, comm *object.Comm, nodes int, describe func() *object.Topology) (made *object.Comm, err error) {
	if nodes == comm.Size {
		made, err = duplicate(ctx, comm)
	} else {
		made, err = split(ctx, comm, min(placeAmong(comm, nodes), 0), 0)
	}
	if made != nil {
		made.Topology = describe()
	}
	return made, err
}
