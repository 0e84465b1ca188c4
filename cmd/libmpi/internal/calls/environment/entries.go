// Code generated from the table of MPI. DO NOT EDIT.

package environment

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func init() {
	object.Serve("MPI_Finalize", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		err := mpiFinalize(call)
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Init", func(call *object.Call) int {
		err := mpiInit(call, call.Address(0).Ints(false), call.Address(1))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Init_thread", func(call *object.Call) int {
		if call.Address(3) == 0 {
			return call.Fail(nil, object.Null("provided"))
		}
		out3, err := mpiInitThread(call, call.Address(0).Ints(false), call.Address(1), call.Int(2))
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(3).Ints(false).Set(0, out3)
		return abi.Success
	})
}
