package collective

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/collectives"
)

// allreduceQuickly does the commonest collective on slices, if nothing about it is unusual
// or wrong. Views would add a tenth to its time.
func allreduceQuickly(call *object.Call, sendbuf abi.Address, recv buffer, op *object.Op, comm *object.Comm) (done bool, err error) {
	if sendbuf == recv.address {
		return false, nil
	}
	if sendbuf == abi.InPlace {
		sendbuf = recv.address
	}
	bytes := min(recv.datatype.PlainSize(sendbuf, recv.count), recv.datatype.PlainSize(recv.address, recv.count))
	if bytes < 0 || recv.count > mostElements || comm.Local != nil || !object.Predefined(op.Handle) || !object.OnlyHost() {
		return false, nil
	}
	r, err := op.On(recv.datatype)
	if err != nil {
		return true, err
	}
	ctx, c, dst, src := call.Context(), comm.Ranks, recv.address, sendbuf
	switch r.Number {
	case object.Int32:
		return true, collectives.AllReduce(ctx, c, abi.Slice[int32](dst, bytes/4), abi.Slice[int32](src, bytes/4), r.Op)
	case object.Int64:
		return true, collectives.AllReduce(ctx, c, abi.Slice[int64](dst, bytes/8), abi.Slice[int64](src, bytes/8), r.Op)
	case object.Float32:
		return true, collectives.AllReduce(ctx, c, abi.Slice[float32](dst, bytes/4), abi.Slice[float32](src, bytes/4), r.Op)
	case object.Float64:
		return true, collectives.AllReduce(ctx, c, abi.Slice[float64](dst, bytes/8), abi.Slice[float64](src, bytes/8), r.Op)
	}
	return false, nil
}
