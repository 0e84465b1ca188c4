// Code generated from the table of MPI. DO NOT EDIT.

package collective

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func init() {
	object.Serve("MPI_Barrier", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		err := mpiBarrier(call, in0)
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
}
