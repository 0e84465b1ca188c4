package communicators

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

// The neighbourhood collectives differ only in where their blocks lie.

func mpiNeighborAllgather(call *object.Call, src abi.Address, srcCount int, srcType *object.Datatype,
	dst abi.Address, dstCount int, dstType *object.Datatype, comm *object.Comm,
) error {
	return exchangeNow(call, comm, whole(src, srcCount, srcType), even(dst, dstCount, dstType))
}

func mpiIneighborAllgather(_ *object.Call, src abi.Address, srcCount int, srcType *object.Datatype,
	dst abi.Address, dstCount int, dstType *object.Datatype, comm *object.Comm,
) (*object.Request, error) {
	return startExchange(comm, whole(src, srcCount, srcType), even(dst, dstCount, dstType))
}

func mpiNeighborAllgatherInit(_ *object.Call, src abi.Address, srcCount int, srcType *object.Datatype,
	dst abi.Address, dstCount int, dstType *object.Datatype, comm *object.Comm, _ *object.Info,
) (*object.Request, error) {
	return keepExchange(comm, whole(src, srcCount, srcType), even(dst, dstCount, dstType))
}

func mpiNeighborAllgatherv(call *object.Call, src abi.Address, srcCount int, srcType *object.Datatype,
	dst abi.Address, dstCounts, dstAt abi.Ints, dstType *object.Datatype, comm *object.Comm,
) error {
	return exchangeNow(call, comm, whole(src, srcCount, srcType), varied(dst, dstCounts, dstAt, dstType))
}

func mpiIneighborAllgatherv(_ *object.Call, src abi.Address, srcCount int, srcType *object.Datatype,
	dst abi.Address, dstCounts, dstAt abi.Ints, dstType *object.Datatype, comm *object.Comm,
) (*object.Request, error) {
	return startExchange(comm, whole(src, srcCount, srcType), varied(dst, dstCounts, dstAt, dstType))
}

func mpiNeighborAllgathervInit(_ *object.Call, src abi.Address, srcCount int, srcType *object.Datatype,
	dst abi.Address, dstCounts, dstAt abi.Ints, dstType *object.Datatype, comm *object.Comm, _ *object.Info,
) (*object.Request, error) {
	return keepExchange(comm, whole(src, srcCount, srcType), varied(dst, dstCounts, dstAt, dstType))
}

func mpiNeighborAlltoall(call *object.Call, src abi.Address, srcCount int, srcType *object.Datatype,
	dst abi.Address, dstCount int, dstType *object.Datatype, comm *object.Comm,
) error {
	return exchangeNow(call, comm, even(src, srcCount, srcType), even(dst, dstCount, dstType))
}

func mpiIneighborAlltoall(_ *object.Call, src abi.Address, srcCount int, srcType *object.Datatype,
	dst abi.Address, dstCount int, dstType *object.Datatype, comm *object.Comm,
) (*object.Request, error) {
	return startExchange(comm, even(src, srcCount, srcType), even(dst, dstCount, dstType))
}

func mpiNeighborAlltoallInit(_ *object.Call, src abi.Address, srcCount int, srcType *object.Datatype,
	dst abi.Address, dstCount int, dstType *object.Datatype, comm *object.Comm, _ *object.Info,
) (*object.Request, error) {
	return keepExchange(comm, even(src, srcCount, srcType), even(dst, dstCount, dstType))
}

func mpiNeighborAlltoallv(call *object.Call, src abi.Address, srcCounts, srcAt abi.Ints, srcType *object.Datatype,
	dst abi.Address, dstCounts, dstAt abi.Ints, dstType *object.Datatype, comm *object.Comm,
) error {
	return exchangeNow(call, comm, varied(src, srcCounts, srcAt, srcType), varied(dst, dstCounts, dstAt, dstType))
}

func mpiIneighborAlltoallv(_ *object.Call, src abi.Address, srcCounts, srcAt abi.Ints, srcType *object.Datatype,
	dst abi.Address, dstCounts, dstAt abi.Ints, dstType *object.Datatype, comm *object.Comm,
) (*object.Request, error) {
	return startExchange(comm, varied(src, srcCounts, srcAt, srcType), varied(dst, dstCounts, dstAt, dstType))
}

func mpiNeighborAlltoallvInit(_ *object.Call, src abi.Address, srcCounts, srcAt abi.Ints, srcType *object.Datatype,
	dst abi.Address, dstCounts, dstAt abi.Ints, dstType *object.Datatype, comm *object.Comm, _ *object.Info,
) (*object.Request, error) {
	return keepExchange(comm, varied(src, srcCounts, srcAt, srcType), varied(dst, dstCounts, dstAt, dstType))
}

func mpiNeighborAlltoallw(call *object.Call, src abi.Address, srcCounts, srcAt abi.Ints, srcTypes abi.Array[abi.Handle],
	dst abi.Address, dstCounts, dstAt abi.Ints, dstTypes abi.Array[abi.Handle], comm *object.Comm,
) error {
	return exchangeNow(call, comm, mixed(src, srcCounts, srcAt, srcTypes), mixed(dst, dstCounts, dstAt, dstTypes))
}

func mpiIneighborAlltoallw(_ *object.Call, src abi.Address, srcCounts, srcAt abi.Ints, srcTypes abi.Array[abi.Handle],
	dst abi.Address, dstCounts, dstAt abi.Ints, dstTypes abi.Array[abi.Handle], comm *object.Comm,
) (*object.Request, error) {
	return startExchange(comm, mixed(src, srcCounts, srcAt, srcTypes), mixed(dst, dstCounts, dstAt, dstTypes))
}

func mpiNeighborAlltoallwInit(_ *object.Call, src abi.Address, srcCounts, srcAt abi.Ints, srcTypes abi.Array[abi.Handle],
	dst abi.Address, dstCounts, dstAt abi.Ints, dstTypes abi.Array[abi.Handle], comm *object.Comm, _ *object.Info,
) (*object.Request, error) {
	return keepExchange(comm, mixed(src, srcCounts, srcAt, srcTypes), mixed(dst, dstCounts, dstAt, dstTypes))
}
