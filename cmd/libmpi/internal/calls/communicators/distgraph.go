package communicators

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/collectives"
)

// readEnds returns one end of each of n edges, and their weights unless they have none. As
// in MPICH an end may be MPI_PROC_NULL, which is what MPI_Cart_shift gives at a grid's edge.
func readEnds(comm *object.Comm, parameter string, ranks abi.Ints, weightParameter string, weights abi.Ints, n int) (ends, values []int, err error) {
	if ends, err = read(parameter, ranks, n); err != nil {
		return nil, nil, err
	}
	if err = checkRanks(parameter, without(ends, []int{abi.ProcNull}), comm.Size); err != nil || weights.Address == abi.Unweighted {
		return ends, nil, err
	}
	if n > 0 && weights.Address == abi.WeightsEmpty {
		return nil, nil, object.Errorf(abi.ErrArg, "%s is MPI_WEIGHTS_EMPTY, for %d edges; give their weights, or MPI_UNWEIGHTED", weightParameter, n)
	}
	if values, err = read(weightParameter, weights, n); err == nil && n > 0 && slices.Min(values) < 0 {
		err = object.Errorf(abi.ErrArg, "%s holds %d; give weights of 0 or more", weightParameter, slices.Min(values))
	}
	return ends, values, err
}

func mpiDistGraphCreateAdjacent(call *object.Call, comm *object.Comm, in int, sources, sourceWeights abi.Ints,
	out int, destinations, destinationWeights abi.Ints, info *object.Info, _ bool,
) (*object.Comm, error) {
	t := &object.Topology{Kind: abi.DistGraph}
	var inErr, outErr error
	t.Sources, t.SourceWeights, inErr = readEnds(comm, "sources", sources, "sourceweights", sourceWeights, in)
	t.Destinations, t.DestinationWeights, outErr = readEnds(comm, "destinations", destinations, "destweights", destinationWeights, out)
	if err := cmp.Or(needIntra("comm_old", comm), inErr, outErr); err != nil {
		return nil, err
	}
	t.Weighted = sourceWeights.Address != abi.Unweighted || destinationWeights.Address != abi.Unweighted
	return arrangeAll(call.Context(), comm, t, info)
}

func arrangeAll(ctx context.Context, comm *object.Comm, t *object.Topology, info *object.Info) (*object.Comm, error) {
	made, err := arrange(ctx, comm, comm.Size, func() *object.Topology { return t })
	if err == nil {
		setHints(made, info)
	}
	return made, err
}

// edge is sent to both of its ends.
type edge struct{ From, To, Weight int32 }

func mpiDistGraphCreate(call *object.Call, comm *object.Comm, n int, sources, degrees, destinations, weights abi.Ints,
	info *object.Info, _ bool,
) (*object.Comm, error) {
	edges, err := readEdges(comm, n, sources, degrees, destinations, weights)
	if err := cmp.Or(needIntra("comm_old", comm), err); err != nil {
		return nil, err
	}
	if edges, err = deliverEdges(call.Context(), comm, edges); err != nil {
		return nil, err
	}
	t := &object.Topology{Kind: abi.DistGraph, Weighted: weights.Address != abi.Unweighted}
	for _, e := range edges {
		if int(e.To) == comm.Rank {
			t.Sources, t.SourceWeights = append(t.Sources, int(e.From)), append(t.SourceWeights, int(e.Weight))
		}
		if int(e.From) == comm.Rank {
			t.Destinations, t.DestinationWeights = append(t.Destinations, int(e.To)), append(t.DestinationWeights, int(e.Weight))
		}
	}
	return arrangeAll(call.Context(), comm, t, info)
}

func readEdges(comm *object.Comm, n int, sources, degrees, destinations, weights abi.Ints) ([]edge, error) {
	froms, sourceErr := readRanks("sources", sources, n, comm.Size)
	counts, err := read("degrees", degrees, n)
	if err := cmp.Or(sourceErr, err); err != nil {
		return nil, err
	}
	total := 0
	for i, count := range counts {
		if count < 0 {
			return nil, object.Errorf(abi.ErrArg, "degrees[%d] is %d; give 0 or more", i, count)
		}
		total += count
	}
	tos, values, err := readEnds(comm, "destinations", destinations, "weights", weights, total)
	if err := cmp.Or(err, checkRanks("destinations", tos, comm.Size)); err != nil { // these edges go to both ends
		return nil, err
	}
	edges := make([]edge, 0, total)
	for i, from := range froms {
		for range counts[i] {
			edges = append(edges, edge{From: int32(from), To: int32(tos[len(edges)])})
		}
	}
	for i, value := range values {
		edges[i].Weight = int32(value)
	}
	return edges, nil
}

// deliverEdges returns the edges that any rank has given for this one. Both ends get those
// between them in the same order, which is how a collective pairs them up.
func deliverEdges(ctx context.Context, comm *object.Comm, edges []edge) ([]edge, error) {
	byEnd := make([][]edge, comm.Size)
	for _, e := range edges {
		byEnd[e.From] = append(byEnd[e.From], e)
		if e.To != e.From {
			byEnd[e.To] = append(byEnd[e.To], e)
		}
	}
	counts := make([]int, comm.Size)
	for rank, some := range byEnd {
		counts[rank] = len(some)
	}
	own, _, err := collectives.AllToAllNew(ctx, comm.Ranks, slices.Concat(byEnd...), counts, math.MaxInt32)
	return own, err
}

func mpiDistGraphNeighborsCount(_ *object.Call, comm *object.Comm) (in, out int, weighted bool, err error) {
	t, err := topologyOf(comm, abi.DistGraph)
	if err != nil {
		return 0, 0, false, err
	}
	return len(t.Sources), len(t.Destinations), t.Weighted, nil
}

func mpiDistGraphNeighbors(_ *object.Call, comm *object.Comm, inRoom int, sources, sourceWeights abi.Ints,
	outRoom int, destinations, destinationWeights abi.Ints,
) error {
	t, err := topologyOf(comm, abi.DistGraph)
	if err != nil {
		return err
	}
	writeWeights := func(parameter string, array abi.Ints, room int, weights []int) error {
		if !t.Weighted || array.Address == abi.Unweighted || array.Address == abi.WeightsEmpty {
			return nil
		}
		return writeSome(parameter, array, room, weights)
	}
	return cmp.Or(
		writeSome("sources", sources, inRoom, t.Sources),
		writeSome("destinations", destinations, outRoom, t.Destinations),
		writeWeights("sourceweights", sourceWeights, inRoom, t.SourceWeights),
		writeWeights("destweights", destinationWeights, outRoom, t.DestinationWeights),
	)
}
