package communicators

import (
	"cmp"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func readGraph(parameter string, comm *object.Comm, nodes int, index, edges abi.Ints) (*object.Topology, error) {
	if err := needIntra(parameter, comm); err != nil {
		return nil, err
	}
	if nodes > comm.Size {
		return nil, object.Errorf(abi.ErrArg, "nnodes is %d, but %s has only %d ranks", nodes, parameter, comm.Size)
	}
	ends, err := read("indx", index, nodes)
	if err != nil {
		return nil, err
	}
	count := 0
	for node, end := range ends {
		if end < count {
			return nil, object.Errorf(abi.ErrArg, "indx[%d] is %d, which is less than %d; each is the count of edges so far", node, end, count)
		}
		count = end
	}
	t := &object.Topology{Kind: abi.Graph, Index: ends}
	if t.Edges, err = read("edges", edges, count); err != nil {
		return nil, err
	}
	if err := checkRanks("edges", t.Edges, nodes); err != nil {
		return nil, object.Errorf(abi.ErrArg, "%v", err)
	}
	return t, nil
}

func mpiGraphCreate(call *object.Call, comm *object.Comm, nodes int, index, edges abi.Ints, _ bool) (*object.Comm, error) {
	t, err := readGraph("comm_old", comm, nodes, index, edges)
	if err != nil {
		return nil, err
	}
	return arrange(call.Context(), comm, nodes, func() *object.Topology {
		t.Sources = neighborsIn(t, comm.Rank)
		t.Destinations = t.Sources
		return t
	})
}

func mpiGraphMap(_ *object.Call, comm *object.Comm, nodes int, index, edges abi.Ints) (int, error) {
	_, err := readGraph("comm", comm, nodes, index, edges)
	return placeAmong(comm, nodes), err
}

func neighborsIn(graph *object.Topology, rank int) []int {
	if rank == 0 {
		return graph.Edges[:graph.Index[0]]
	}
	return graph.Edges[graph.Index[rank-1]:graph.Index[rank]]
}

func mpiGraphdimsGet(_ *object.Call, comm *object.Comm) (nodes, edges int, err error) {
	t, err := topologyOf(comm, abi.Graph)
	if err != nil {
		return 0, 0, err
	}
	return len(t.Index), len(t.Edges), nil
}

func mpiGraphGet(_ *object.Call, comm *object.Comm, indexRoom, edgeRoom int, index, edges abi.Ints) error {
	t, err := topologyOf(comm, abi.Graph)
	if err != nil {
		return err
	}
	return cmp.Or(writeSome("indx", index, indexRoom, t.Index), writeSome("edges", edges, edgeRoom, t.Edges))
}

func graphNeighbors(comm *object.Comm, rank int) ([]int, error) {
	t, err := topologyOf(comm, abi.Graph)
	if err := cmp.Or(err, checkRank("rank", rank, comm.Size)); err != nil {
		return nil, err
	}
	return neighborsIn(t, rank), nil
}

func mpiGraphNeighborsCount(_ *object.Call, comm *object.Comm, rank int) (int, error) {
	neighbors, err := graphNeighbors(comm, rank)
	return len(neighbors), err
}

func mpiGraphNeighbors(_ *object.Call, comm *object.Comm, rank, room int, array abi.Ints) error {
	neighbors, err := graphNeighbors(comm, rank)
	if err != nil {
		return err
	}
	return writeSome("neighbors", array, room, neighbors)
}
