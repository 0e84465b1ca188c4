package datatypes

import (
	"slices"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/cmd/libmpi/internal/typemap"
)

// perAxis is a parameter with a number for each dimension.
type perAxis struct {
	name    string
	numbers abi.Ints
}

// readAxes returns the numbers of each parameter in turn.
func readAxes(ndims, order int, parameters ...perAxis) ([]int, error) {
	if ndims < 1 {
		return nil, object.Errorf(abi.ErrArg, "ndims is %d, and must be at least 1", ndims)
	}
	if order != abi.OrderC && order != abi.OrderFortran {
		return nil, object.Errorf(abi.ErrArg, "order is %d; give MPI_ORDER_C or MPI_ORDER_FORTRAN", order)
	}
	numbers := make([]int, 0, ndims*len(parameters))
	for _, p := range parameters {
		if p.numbers.Address == 0 {
			return nil, object.Null(p.name)
		}
		numbers = p.numbers.Append(numbers, ndims)
	}
	return numbers, nil
}

// array makes a type from the axes in the program's order. Its recipe has the integers
// of head, sizes, tail and order, but that of a large call has the sizes as counts.
func array(call *object.Call, combiner int, old *object.Datatype, axes []typemap.Axis, order int, head, sizes, tail []int) (*object.Datatype, error) {
	r := object.Recipe{Combiner: combiner, Types: []*object.Datatype{old}}
	if call.Large() {
		r.Counts, sizes = sizes, nil
	}
	r.Integers = slices.Concat(head, sizes, tail, []int{order})
	if order == abi.OrderC {
		slices.Reverse(axes)
	}
	m, err := old.Array(axes)
	return publish(&m, err, r)
}

func mpiTypeCreateSubarray(call *object.Call, ndims int, sizes, subsizes, starts abi.Ints, order int, old *object.Datatype) (*object.Datatype, error) {
	numbers, err := readAxes(ndims, order, perAxis{"sizes", sizes}, perAxis{"subsizes", subsizes}, perAxis{"starts", starts})
	if err != nil {
		return nil, err
	}
	axes := make([]typemap.Axis, ndims)
	for i := range axes {
		size, length, start := sizes.At(i), subsizes.At(i), starts.At(i)
		if min(size, length, start) < 0 || length > size-start {
			return nil, object.Errorf(abi.ErrArg, "subsizes[%d] is %d and starts[%[1]d] is %[3]d, which do not lie within sizes[%[1]d], which is %[4]d", i, length, start, size)
		}
		axes[i] = typemap.Range(size, start, length)
	}
	return array(call, abi.CombinerSubarray, old, axes, order, []int{ndims}, numbers, nil)
}

func mpiTypeCreateDarray(call *object.Call, size, rank, ndims int, gsizes, distribs, dargs, psizes abi.Ints, order int, old *object.Datatype) (*object.Datatype, error) {
	if size < 1 {
		return nil, object.Errorf(abi.ErrArg, "size is %d, and must be at least 1", size)
	}
	if rank < 0 || rank >= size {
		return nil, object.Errorf(abi.ErrRank, "rank is %d, and must be from 0 to %d", rank, size-1)
	}
	numbers, err := readAxes(ndims, order, perAxis{"gsizes", gsizes}, perAxis{"distribs", distribs}, perAxis{"dargs", dargs}, perAxis{"psizes", psizes})
	if err != nil {
		return nil, err
	}
	axes, grid := make([]typemap.Axis, ndims), 1
	for i := ndims - 1; i >= 0; i-- { // the grid is row-major in either order
		processes := psizes.At(i)
		length, err := dealtLength(i, gsizes.At(i), distribs.At(i), dargs.At(i), processes)
		if err != nil {
			return nil, err
		}
		axes[i] = typemap.Dealt(gsizes.At(i), length, rank/grid%processes, processes)
		grid = typemap.Times(grid, processes)
	}
	if grid != size {
		return nil, object.Errorf(abi.ErrArg, "psizes is %v, whose product must be size, which is %d", numbers[3*ndims:], size)
	}
	return array(call, abi.CombinerDarray, old, axes, order, []int{size, rank, ndims}, numbers[:ndims], numbers[ndims:])
}

// dealtLength returns how many elements along axis i a process takes at a turn.
func dealtLength(i, size, distribution, darg, processes int) (int, error) {
	switch {
	case size < 0:
		return 0, object.Errorf(abi.ErrArg, "gsizes[%d] is %d, and cannot be negative", i, size)
	case processes < 1:
		return 0, object.Errorf(abi.ErrArg, "psizes[%d] is %d, and must be at least 1", i, processes)
	case distribution == abi.DistributeNone && processes != 1:
		return 0, object.Errorf(abi.ErrArg, "psizes[%d] is %d, and must be 1 for MPI_DISTRIBUTE_NONE", i, processes)
	case distribution == abi.DistributeNone:
		return size, nil
	case distribution != abi.DistributeBlock && distribution != abi.DistributeCyclic:
		return 0, object.Errorf(abi.ErrArg, "distribs[%d] is %d; give MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC or MPI_DISTRIBUTE_NONE", i, distribution)
	case darg == abi.DistributeDfltDarg && distribution == abi.DistributeBlock:
		return (size-1)/processes + 1, nil
	case darg == abi.DistributeDfltDarg:
		return 1, nil
	case darg < 1:
		return 0, object.Errorf(abi.ErrArg, "dargs[%d] is %d; give at least 1, or MPI_DISTRIBUTE_DFLT_DARG", i, darg)
	case distribution == abi.DistributeBlock && darg*processes < size:
		return 0, object.Errorf(abi.ErrArg, "dargs[%d] is %d, and %d such blocks do not cover %d elements", i, darg, processes, size)
	}
	return darg, nil
}
