// Code generated from the table of MPI. DO NOT EDIT.

package communicators

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func init() {
	object.Serve("MPI_Comm_rank", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("rank"))
		}
		out1, err := mpiCommRank(call, in0)
		if err != nil {
			return call.Fail(in0, err)
		}
		call.Address(1).Ints(false).Set(0, out1)
		return abi.Success
	})
	object.Serve("MPI_Comm_size", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("size"))
		}
		out1, err := mpiCommSize(call, in0)
		if err != nil {
			return call.Fail(in0, err)
		}
		call.Address(1).Ints(false).Set(0, out1)
		return abi.Success
	})
}
