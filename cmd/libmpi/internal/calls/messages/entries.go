// Code generated from the table of MPI. DO NOT EDIT.

package messages

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func init() {
	object.Serve("MPI_Recv", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		err := mpiRecv(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), in5, call.Status(6))
		if err != nil {
			return call.Fail(in5, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Send", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		err := mpiSend(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), in5)
		if err != nil {
			return call.Fail(in5, err)
		}
		return abi.Success
	})
}
