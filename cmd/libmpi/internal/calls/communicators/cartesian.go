package communicators

import (
	"cmp"
	"slices"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks/grid"
)

func mpiDimsCreate(_ *object.Call, nodes, n int, array abi.Ints) error {
	dims, err := readDims(array, n)
	if err != nil {
		return err
	}
	if dims, err = grid.Dims(nodes, dims); err != nil {
		return &object.Error{Class: abi.ErrDims, Err: err}
	}
	array.Store(dims)
	return nil
}

func readDims(array abi.Ints, n int) ([]int, error) {
	if n < 0 {
		return nil, object.Errorf(abi.ErrDims, "ndims is %d; give 0 or more", n)
	}
	return read("dims", array, n)
}

func readFlags(parameter string, array abi.Ints, n int) ([]bool, error) {
	values, err := read(parameter, array, n)
	flags := make([]bool, len(values))
	for i, value := range values {
		flags[i] = value != 0
	}
	return flags, err
}

// readGrid returns the lengths of a grid that comm can fill, and their product.
func readGrid(comm *object.Comm, array abi.Ints, n, tooLarge int) (dims []int, nodes int, err error) {
	if dims, err = readDims(array, n); err != nil {
		return nil, 0, err
	}
	nodes = 1
	for d, length := range dims {
		if length < 0 {
			return nil, 0, object.Errorf(abi.ErrDims, "dims[%d] is %d; give a length", d, length)
		}
		nodes = min(nodes*length, comm.Size+1)
	}
	if nodes > comm.Size {
		return nil, 0, object.Errorf(tooLarge, "dims is %v, which takes more than the communicator's %d ranks; MPI_Dims_create gives lengths that fit", dims, comm.Size)
	}
	return dims, nodes, nil
}

func mpiCartCreate(call *object.Call, comm *object.Comm, n int, lengths, periods abi.Ints, _ bool) (*object.Comm, error) {
	dims, nodes, dimsErr := readGrid(comm, lengths, n, abi.ErrArg)
	periodic, err := readFlags("periods", periods, n)
	if err := cmp.Or(needIntra("comm_old", comm), dimsErr, err); err != nil {
		return nil, err
	}
	return arrange(call.Context(), comm, nodes, func() *object.Topology { return newGrid(dims, periodic, comm.Rank) })
}

func mpiCartMap(_ *object.Call, comm *object.Comm, n int, lengths, _ abi.Ints) (int, error) {
	_, nodes, err := readGrid(comm, lengths, n, abi.ErrDims)
	return placeAmong(comm, nodes), cmp.Or(needIntra("comm", comm), err)
}

func newGrid(dims []int, periodic []bool, rank int) *object.Topology {
	t := &object.Topology{Kind: abi.Cart, Dims: dims, Periodic: periodic}
	for d := range dims {
		t.Sources = append(t.Sources, shifted(t, rank, d, -1), shifted(t, rank, d, 1))
	}
	t.Destinations = t.Sources
	return t
}

func coordinates(dims []int, rank int) []int {
	coords := make([]int, len(dims))
	for d, length := range slices.Backward(dims) {
		coords[d], rank = rank%length, rank/length
	}
	return coords
}

// wrapped returns a coordinate within the grid, or reports that it lies beyond an edge.
func wrapped(t *object.Topology, d, coord int) (int, bool) {
	within := (coord%t.Dims[d] + t.Dims[d]) % t.Dims[d]
	return within, t.Periodic[d] || within == coord
}

// shifted returns the rank so many steps from another along dimension d, or abi.ProcNull.
func shifted(t *object.Topology, rank, d, steps int) int {
	stride := 1
	for _, length := range t.Dims[d+1:] {
		stride *= length
	}
	from := rank / stride % t.Dims[d]
	to, inside := wrapped(t, d, from+steps)
	if !inside {
		return abi.ProcNull
	}
	return rank + (to-from)*stride
}

func mpiCartShift(_ *object.Call, comm *object.Comm, d, steps int) (source, destination int, err error) {
	t, err := topologyOf(comm, abi.Cart)
	switch {
	case err != nil:
		return 0, 0, err
	case len(t.Dims) == 0:
		return 0, 0, object.Errorf(abi.ErrTopology, "the grid of comm has no dimension to shift along")
	case d < 0 || d >= len(t.Dims):
		return 0, 0, object.Errorf(abi.ErrArg, "direction is %d, but the dimensions run from 0 to %d", d, len(t.Dims)-1)
	}
	return shifted(t, comm.Rank, d, -steps), shifted(t, comm.Rank, d, steps), nil
}

func mpiCartdimGet(_ *object.Call, comm *object.Comm) (int, error) {
	t, err := topologyOf(comm, abi.Cart)
	if err != nil {
		return 0, err
	}
	return len(t.Dims), nil
}

func mpiCartGet(_ *object.Call, comm *object.Comm, room int, dims, periods, coords abi.Ints) error {
	t, err := topologyOf(comm, abi.Cart)
	if err != nil {
		return err
	}
	flags := make([]int, len(t.Dims))
	for d, periodic := range t.Periodic {
		if periodic {
			flags[d] = 1
		}
	}
	return cmp.Or(write("dims", dims, room, t.Dims), write("periods", periods, room, flags), write("coords", coords, room, coordinates(t.Dims, comm.Rank)))
}

func mpiCartCoords(_ *object.Call, comm *object.Comm, rank, room int, coords abi.Ints) error {
	t, err := topologyOf(comm, abi.Cart)
	if err := cmp.Or(err, checkRank("rank", rank, comm.Size)); err != nil {
		return err
	}
	return write("coords", coords, room, coordinates(t.Dims, rank))
}

func mpiCartRank(_ *object.Call, comm *object.Comm, coords abi.Ints) (rank int, err error) {
	t, err := topologyOf(comm, abi.Cart)
	if err != nil {
		return 0, err
	}
	if err := checkArray("coords", coords.Address, len(t.Dims)); err != nil {
		return 0, err
	}
	for d, length := range t.Dims {
		coord, inside := wrapped(t, d, coords.At(d))
		if !inside {
			return 0, object.Errorf(abi.ErrArg, "coords[%d] is %d, but that dimension is not periodic and runs from 0 to %d", d, coords.At(d), length-1)
		}
		rank = rank*length + coord
	}
	return rank, nil
}

func mpiCartSub(call *object.Call, comm *object.Comm, remain abi.Ints) (*object.Comm, error) {
	t, err := topologyOf(comm, abi.Cart)
	if err != nil {
		return nil, err
	}
	kept, err := readFlags("remain_dims", remain, len(t.Dims))
	if err != nil {
		return nil, err
	}
	var dims []int
	var periodic []bool
	color := 0
	for d, coord := range coordinates(t.Dims, comm.Rank) {
		if kept[d] {
			dims, periodic = append(dims, t.Dims[d]), append(periodic, t.Periodic[d])
		} else {
			color = color*t.Dims[d] + coord
		}
	}
	sub, err := split(call.Context(), comm, color, 0)
	if err != nil {
		return nil, err
	}
	sub.Topology = newGrid(dims, periodic, sub.Rank)
	return sub, nil
}
