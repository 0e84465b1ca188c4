// Code generated from the table of MPI. DO NOT EDIT.

package collective

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func init() {
	object.Serve("MPI_Allgather", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in6 := object.Comms.Find(call.Handle(6))
		if in6 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(6)))
		}
		err := mpiAllgather(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Int(4), object.Datatypes.Find(call.Handle(5)), in6)
		if err != nil {
			return call.Fail(in6, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Allgather_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in6 := object.Comms.Find(call.Handle(6))
		if in6 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(6)))
		}
		if call.Address(8) == 0 {
			return call.Fail(in6, object.Null("request"))
		}
		out8, err := mpiAllgatherInit(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Int(4), object.Datatypes.Find(call.Handle(5)), in6, object.Infos.Find(call.Handle(7)))
		if err != nil {
			*call.HandleAt(8) = abi.RequestNull
			return call.Fail(in6, err)
		}
		if out8 == nil {
			*call.HandleAt(8) = abi.RequestNull
		} else {
			*call.HandleAt(8) = out8.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Allgatherv", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in7 := object.Comms.Find(call.Handle(7))
		if in7 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(7)))
		}
		err := mpiAllgatherv(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Address(4).Ints(call.Large()), call.Address(5).Ints(call.Large()), object.Datatypes.Find(call.Handle(6)), in7)
		if err != nil {
			return call.Fail(in7, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Allgatherv_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in7 := object.Comms.Find(call.Handle(7))
		if in7 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(7)))
		}
		if call.Address(9) == 0 {
			return call.Fail(in7, object.Null("request"))
		}
		out9, err := mpiAllgathervInit(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Address(4).Ints(call.Large()), call.Address(5).Ints(call.Large()), object.Datatypes.Find(call.Handle(6)), in7, object.Infos.Find(call.Handle(8)))
		if err != nil {
			*call.HandleAt(9) = abi.RequestNull
			return call.Fail(in7, err)
		}
		if out9 == nil {
			*call.HandleAt(9) = abi.RequestNull
		} else {
			*call.HandleAt(9) = out9.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Allreduce", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		in4 := object.Ops.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(in5, object.Ops.Invalid("op", call.Handle(4)))
		}
		err := mpiAllreduce(call, call.Address(0), call.Address(1), call.Int(2), object.Datatypes.Find(call.Handle(3)), in4, in5)
		if err != nil {
			return call.Fail(in5, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Allreduce_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		in4 := object.Ops.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(in5, object.Ops.Invalid("op", call.Handle(4)))
		}
		if call.Address(7) == 0 {
			return call.Fail(in5, object.Null("request"))
		}
		out7, err := mpiAllreduceInit(call, call.Address(0), call.Address(1), call.Int(2), object.Datatypes.Find(call.Handle(3)), in4, in5, object.Infos.Find(call.Handle(6)))
		if err != nil {
			*call.HandleAt(7) = abi.RequestNull
			return call.Fail(in5, err)
		}
		if out7 == nil {
			*call.HandleAt(7) = abi.RequestNull
		} else {
			*call.HandleAt(7) = out7.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Alltoall", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in6 := object.Comms.Find(call.Handle(6))
		if in6 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(6)))
		}
		err := mpiAlltoall(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Int(4), object.Datatypes.Find(call.Handle(5)), in6)
		if err != nil {
			return call.Fail(in6, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Alltoall_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in6 := object.Comms.Find(call.Handle(6))
		if in6 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(6)))
		}
		if call.Address(8) == 0 {
			return call.Fail(in6, object.Null("request"))
		}
		out8, err := mpiAlltoallInit(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Int(4), object.Datatypes.Find(call.Handle(5)), in6, object.Infos.Find(call.Handle(7)))
		if err != nil {
			*call.HandleAt(8) = abi.RequestNull
			return call.Fail(in6, err)
		}
		if out8 == nil {
			*call.HandleAt(8) = abi.RequestNull
		} else {
			*call.HandleAt(8) = out8.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Alltoallv", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in8 := object.Comms.Find(call.Handle(8))
		if in8 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(8)))
		}
		err := mpiAlltoallv(call, call.Address(0), call.Address(1).Ints(call.Large()), call.Address(2).Ints(call.Large()), object.Datatypes.Find(call.Handle(3)), call.Address(4), call.Address(5).Ints(call.Large()), call.Address(6).Ints(call.Large()), object.Datatypes.Find(call.Handle(7)), in8)
		if err != nil {
			return call.Fail(in8, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Alltoallv_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in8 := object.Comms.Find(call.Handle(8))
		if in8 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(8)))
		}
		if call.Address(10) == 0 {
			return call.Fail(in8, object.Null("request"))
		}
		out10, err := mpiAlltoallvInit(call, call.Address(0), call.Address(1).Ints(call.Large()), call.Address(2).Ints(call.Large()), object.Datatypes.Find(call.Handle(3)), call.Address(4), call.Address(5).Ints(call.Large()), call.Address(6).Ints(call.Large()), object.Datatypes.Find(call.Handle(7)), in8, object.Infos.Find(call.Handle(9)))
		if err != nil {
			*call.HandleAt(10) = abi.RequestNull
			return call.Fail(in8, err)
		}
		if out10 == nil {
			*call.HandleAt(10) = abi.RequestNull
		} else {
			*call.HandleAt(10) = out10.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Alltoallw", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in8 := object.Comms.Find(call.Handle(8))
		if in8 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(8)))
		}
		err := mpiAlltoallw(call, call.Address(0), call.Address(1).Ints(call.Large()), call.Address(2).Ints(call.Large()), call.Handles(3), call.Address(4), call.Address(5).Ints(call.Large()), call.Address(6).Ints(call.Large()), call.Handles(7), in8)
		if err != nil {
			return call.Fail(in8, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Alltoallw_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in8 := object.Comms.Find(call.Handle(8))
		if in8 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(8)))
		}
		if call.Address(10) == 0 {
			return call.Fail(in8, object.Null("request"))
		}
		out10, err := mpiAlltoallwInit(call, call.Address(0), call.Address(1).Ints(call.Large()), call.Address(2).Ints(call.Large()), call.Handles(3), call.Address(4), call.Address(5).Ints(call.Large()), call.Address(6).Ints(call.Large()), call.Handles(7), in8, object.Infos.Find(call.Handle(9)))
		if err != nil {
			*call.HandleAt(10) = abi.RequestNull
			return call.Fail(in8, err)
		}
		if out10 == nil {
			*call.HandleAt(10) = abi.RequestNull
		} else {
			*call.HandleAt(10) = out10.Handle
		}
		return abi.Success
	})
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
	object.Serve("MPI_Barrier_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(2) == 0 {
			return call.Fail(in0, object.Null("request"))
		}
		out2, err := mpiBarrierInit(call, in0, object.Infos.Find(call.Handle(1)))
		if err != nil {
			*call.HandleAt(2) = abi.RequestNull
			return call.Fail(in0, err)
		}
		if out2 == nil {
			*call.HandleAt(2) = abi.RequestNull
		} else {
			*call.HandleAt(2) = out2.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Bcast", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in4 := object.Comms.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(4)))
		}
		err := mpiBcast(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), in4)
		if err != nil {
			return call.Fail(in4, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Bcast_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in4 := object.Comms.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(4)))
		}
		if call.Address(6) == 0 {
			return call.Fail(in4, object.Null("request"))
		}
		out6, err := mpiBcastInit(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), in4, object.Infos.Find(call.Handle(5)))
		if err != nil {
			*call.HandleAt(6) = abi.RequestNull
			return call.Fail(in4, err)
		}
		if out6 == nil {
			*call.HandleAt(6) = abi.RequestNull
		} else {
			*call.HandleAt(6) = out6.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Exscan", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		in4 := object.Ops.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(in5, object.Ops.Invalid("op", call.Handle(4)))
		}
		err := mpiExscan(call, call.Address(0), call.Address(1), call.Int(2), object.Datatypes.Find(call.Handle(3)), in4, in5)
		if err != nil {
			return call.Fail(in5, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Exscan_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		in4 := object.Ops.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(in5, object.Ops.Invalid("op", call.Handle(4)))
		}
		if call.Address(7) == 0 {
			return call.Fail(in5, object.Null("request"))
		}
		out7, err := mpiExscanInit(call, call.Address(0), call.Address(1), call.Int(2), object.Datatypes.Find(call.Handle(3)), in4, in5, object.Infos.Find(call.Handle(6)))
		if err != nil {
			*call.HandleAt(7) = abi.RequestNull
			return call.Fail(in5, err)
		}
		if out7 == nil {
			*call.HandleAt(7) = abi.RequestNull
		} else {
			*call.HandleAt(7) = out7.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Gather", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in7 := object.Comms.Find(call.Handle(7))
		if in7 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(7)))
		}
		err := mpiGather(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Int(4), object.Datatypes.Find(call.Handle(5)), call.Int(6), in7)
		if err != nil {
			return call.Fail(in7, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Gather_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in7 := object.Comms.Find(call.Handle(7))
		if in7 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(7)))
		}
		if call.Address(9) == 0 {
			return call.Fail(in7, object.Null("request"))
		}
		out9, err := mpiGatherInit(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Int(4), object.Datatypes.Find(call.Handle(5)), call.Int(6), in7, object.Infos.Find(call.Handle(8)))
		if err != nil {
			*call.HandleAt(9) = abi.RequestNull
			return call.Fail(in7, err)
		}
		if out9 == nil {
			*call.HandleAt(9) = abi.RequestNull
		} else {
			*call.HandleAt(9) = out9.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Gatherv", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in8 := object.Comms.Find(call.Handle(8))
		if in8 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(8)))
		}
		err := mpiGatherv(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Address(4).Ints(call.Large()), call.Address(5).Ints(call.Large()), object.Datatypes.Find(call.Handle(6)), call.Int(7), in8)
		if err != nil {
			return call.Fail(in8, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Gatherv_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in8 := object.Comms.Find(call.Handle(8))
		if in8 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(8)))
		}
		if call.Address(10) == 0 {
			return call.Fail(in8, object.Null("request"))
		}
		out10, err := mpiGathervInit(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Address(4).Ints(call.Large()), call.Address(5).Ints(call.Large()), object.Datatypes.Find(call.Handle(6)), call.Int(7), in8, object.Infos.Find(call.Handle(9)))
		if err != nil {
			*call.HandleAt(10) = abi.RequestNull
			return call.Fail(in8, err)
		}
		if out10 == nil {
			*call.HandleAt(10) = abi.RequestNull
		} else {
			*call.HandleAt(10) = out10.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Iallgather", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in6 := object.Comms.Find(call.Handle(6))
		if in6 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(6)))
		}
		if call.Address(7) == 0 {
			return call.Fail(in6, object.Null("request"))
		}
		out7, err := mpiIallgather(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Int(4), object.Datatypes.Find(call.Handle(5)), in6)
		if err != nil {
			*call.HandleAt(7) = abi.RequestNull
			return call.Fail(in6, err)
		}
		if out7 == nil {
			*call.HandleAt(7) = abi.RequestNull
		} else {
			*call.HandleAt(7) = out7.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Iallgatherv", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in7 := object.Comms.Find(call.Handle(7))
		if in7 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(7)))
		}
		if call.Address(8) == 0 {
			return call.Fail(in7, object.Null("request"))
		}
		out8, err := mpiIallgatherv(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Address(4).Ints(call.Large()), call.Address(5).Ints(call.Large()), object.Datatypes.Find(call.Handle(6)), in7)
		if err != nil {
			*call.HandleAt(8) = abi.RequestNull
			return call.Fail(in7, err)
		}
		if out8 == nil {
			*call.HandleAt(8) = abi.RequestNull
		} else {
			*call.HandleAt(8) = out8.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Iallreduce", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		in4 := object.Ops.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(in5, object.Ops.Invalid("op", call.Handle(4)))
		}
		if call.Address(6) == 0 {
			return call.Fail(in5, object.Null("request"))
		}
		out6, err := mpiIallreduce(call, call.Address(0), call.Address(1), call.Int(2), object.Datatypes.Find(call.Handle(3)), in4, in5)
		if err != nil {
			*call.HandleAt(6) = abi.RequestNull
			return call.Fail(in5, err)
		}
		if out6 == nil {
			*call.HandleAt(6) = abi.RequestNull
		} else {
			*call.HandleAt(6) = out6.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Ialltoall", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in6 := object.Comms.Find(call.Handle(6))
		if in6 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(6)))
		}
		if call.Address(7) == 0 {
			return call.Fail(in6, object.Null("request"))
		}
		out7, err := mpiIalltoall(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Int(4), object.Datatypes.Find(call.Handle(5)), in6)
		if err != nil {
			*call.HandleAt(7) = abi.RequestNull
			return call.Fail(in6, err)
		}
		if out7 == nil {
			*call.HandleAt(7) = abi.RequestNull
		} else {
			*call.HandleAt(7) = out7.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Ialltoallv", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in8 := object.Comms.Find(call.Handle(8))
		if in8 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(8)))
		}
		if call.Address(9) == 0 {
			return call.Fail(in8, object.Null("request"))
		}
		out9, err := mpiIalltoallv(call, call.Address(0), call.Address(1).Ints(call.Large()), call.Address(2).Ints(call.Large()), object.Datatypes.Find(call.Handle(3)), call.Address(4), call.Address(5).Ints(call.Large()), call.Address(6).Ints(call.Large()), object.Datatypes.Find(call.Handle(7)), in8)
		if err != nil {
			*call.HandleAt(9) = abi.RequestNull
			return call.Fail(in8, err)
		}
		if out9 == nil {
			*call.HandleAt(9) = abi.RequestNull
		} else {
			*call.HandleAt(9) = out9.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Ialltoallw", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in8 := object.Comms.Find(call.Handle(8))
		if in8 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(8)))
		}
		if call.Address(9) == 0 {
			return call.Fail(in8, object.Null("request"))
		}
		out9, err := mpiIalltoallw(call, call.Address(0), call.Address(1).Ints(call.Large()), call.Address(2).Ints(call.Large()), call.Handles(3), call.Address(4), call.Address(5).Ints(call.Large()), call.Address(6).Ints(call.Large()), call.Handles(7), in8)
		if err != nil {
			*call.HandleAt(9) = abi.RequestNull
			return call.Fail(in8, err)
		}
		if out9 == nil {
			*call.HandleAt(9) = abi.RequestNull
		} else {
			*call.HandleAt(9) = out9.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Ibarrier", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("request"))
		}
		out1, err := mpiIbarrier(call, in0)
		if err != nil {
			*call.HandleAt(1) = abi.RequestNull
			return call.Fail(in0, err)
		}
		if out1 == nil {
			*call.HandleAt(1) = abi.RequestNull
		} else {
			*call.HandleAt(1) = out1.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Ibcast", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in4 := object.Comms.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(4)))
		}
		if call.Address(5) == 0 {
			return call.Fail(in4, object.Null("request"))
		}
		out5, err := mpiIbcast(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), in4)
		if err != nil {
			*call.HandleAt(5) = abi.RequestNull
			return call.Fail(in4, err)
		}
		if out5 == nil {
			*call.HandleAt(5) = abi.RequestNull
		} else {
			*call.HandleAt(5) = out5.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Iexscan", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		in4 := object.Ops.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(in5, object.Ops.Invalid("op", call.Handle(4)))
		}
		if call.Address(6) == 0 {
			return call.Fail(in5, object.Null("request"))
		}
		out6, err := mpiIexscan(call, call.Address(0), call.Address(1), call.Int(2), object.Datatypes.Find(call.Handle(3)), in4, in5)
		if err != nil {
			*call.HandleAt(6) = abi.RequestNull
			return call.Fail(in5, err)
		}
		if out6 == nil {
			*call.HandleAt(6) = abi.RequestNull
		} else {
			*call.HandleAt(6) = out6.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Igather", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in7 := object.Comms.Find(call.Handle(7))
		if in7 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(7)))
		}
		if call.Address(8) == 0 {
			return call.Fail(in7, object.Null("request"))
		}
		out8, err := mpiIgather(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Int(4), object.Datatypes.Find(call.Handle(5)), call.Int(6), in7)
		if err != nil {
			*call.HandleAt(8) = abi.RequestNull
			return call.Fail(in7, err)
		}
		if out8 == nil {
			*call.HandleAt(8) = abi.RequestNull
		} else {
			*call.HandleAt(8) = out8.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Igatherv", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in8 := object.Comms.Find(call.Handle(8))
		if in8 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(8)))
		}
		if call.Address(9) == 0 {
			return call.Fail(in8, object.Null("request"))
		}
		out9, err := mpiIgatherv(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Address(4).Ints(call.Large()), call.Address(5).Ints(call.Large()), object.Datatypes.Find(call.Handle(6)), call.Int(7), in8)
		if err != nil {
			*call.HandleAt(9) = abi.RequestNull
			return call.Fail(in8, err)
		}
		if out9 == nil {
			*call.HandleAt(9) = abi.RequestNull
		} else {
			*call.HandleAt(9) = out9.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Ireduce", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in6 := object.Comms.Find(call.Handle(6))
		if in6 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(6)))
		}
		in4 := object.Ops.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(in6, object.Ops.Invalid("op", call.Handle(4)))
		}
		if call.Address(7) == 0 {
			return call.Fail(in6, object.Null("request"))
		}
		out7, err := mpiIreduce(call, call.Address(0), call.Address(1), call.Int(2), object.Datatypes.Find(call.Handle(3)), in4, call.Int(5), in6)
		if err != nil {
			*call.HandleAt(7) = abi.RequestNull
			return call.Fail(in6, err)
		}
		if out7 == nil {
			*call.HandleAt(7) = abi.RequestNull
		} else {
			*call.HandleAt(7) = out7.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Ireduce_scatter", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		in4 := object.Ops.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(in5, object.Ops.Invalid("op", call.Handle(4)))
		}
		if call.Address(6) == 0 {
			return call.Fail(in5, object.Null("request"))
		}
		out6, err := mpiIreduceScatter(call, call.Address(0), call.Address(1), call.Address(2).Ints(call.Large()), object.Datatypes.Find(call.Handle(3)), in4, in5)
		if err != nil {
			*call.HandleAt(6) = abi.RequestNull
			return call.Fail(in5, err)
		}
		if out6 == nil {
			*call.HandleAt(6) = abi.RequestNull
		} else {
			*call.HandleAt(6) = out6.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Ireduce_scatter_block", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		in4 := object.Ops.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(in5, object.Ops.Invalid("op", call.Handle(4)))
		}
		if call.Address(6) == 0 {
			return call.Fail(in5, object.Null("request"))
		}
		out6, err := mpiIreduceScatterBlock(call, call.Address(0), call.Address(1), call.Int(2), object.Datatypes.Find(call.Handle(3)), in4, in5)
		if err != nil {
			*call.HandleAt(6) = abi.RequestNull
			return call.Fail(in5, err)
		}
		if out6 == nil {
			*call.HandleAt(6) = abi.RequestNull
		} else {
			*call.HandleAt(6) = out6.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Iscan", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		in4 := object.Ops.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(in5, object.Ops.Invalid("op", call.Handle(4)))
		}
		if call.Address(6) == 0 {
			return call.Fail(in5, object.Null("request"))
		}
		out6, err := mpiIscan(call, call.Address(0), call.Address(1), call.Int(2), object.Datatypes.Find(call.Handle(3)), in4, in5)
		if err != nil {
			*call.HandleAt(6) = abi.RequestNull
			return call.Fail(in5, err)
		}
		if out6 == nil {
			*call.HandleAt(6) = abi.RequestNull
		} else {
			*call.HandleAt(6) = out6.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Iscatter", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in7 := object.Comms.Find(call.Handle(7))
		if in7 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(7)))
		}
		if call.Address(8) == 0 {
			return call.Fail(in7, object.Null("request"))
		}
		out8, err := mpiIscatter(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Int(4), object.Datatypes.Find(call.Handle(5)), call.Int(6), in7)
		if err != nil {
			*call.HandleAt(8) = abi.RequestNull
			return call.Fail(in7, err)
		}
		if out8 == nil {
			*call.HandleAt(8) = abi.RequestNull
		} else {
			*call.HandleAt(8) = out8.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Iscatterv", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in8 := object.Comms.Find(call.Handle(8))
		if in8 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(8)))
		}
		if call.Address(9) == 0 {
			return call.Fail(in8, object.Null("request"))
		}
		out9, err := mpiIscatterv(call, call.Address(0), call.Address(1).Ints(call.Large()), call.Address(2).Ints(call.Large()), object.Datatypes.Find(call.Handle(3)), call.Address(4), call.Int(5), object.Datatypes.Find(call.Handle(6)), call.Int(7), in8)
		if err != nil {
			*call.HandleAt(9) = abi.RequestNull
			return call.Fail(in8, err)
		}
		if out9 == nil {
			*call.HandleAt(9) = abi.RequestNull
		} else {
			*call.HandleAt(9) = out9.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Op_commutative", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Ops.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Ops.Invalid("op", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("commute"))
		}
		out1 := mpiOpCommutative(call, in0)
		call.Address(1).SetFlag(out1)
		return abi.Success
	})
	object.Serve("MPI_Op_create", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(3) == 0 {
			return call.Fail(nil, object.Null("op"))
		}
		out3, err := mpiOpCreate(call, call.Callback(0), call.Int(2) != 0)
		if err != nil {
			*call.HandleAt(3) = abi.OpNull
			return call.Fail(nil, err)
		}
		if out3 == nil {
			*call.HandleAt(3) = abi.OpNull
		} else {
			*call.HandleAt(3) = out3.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Op_free", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("op"))
		}
		in0 := object.Ops.Find(*call.HandleAt(0))
		if in0 == nil {
			return call.Fail(nil, object.Ops.Invalid("op", *call.HandleAt(0)))
		}
		err := mpiOpFree(call, in0)
		if err != nil {
			return call.Fail(nil, err)
		}
		*call.HandleAt(0) = abi.OpNull
		return abi.Success
	})
	object.Serve("MPI_Reduce", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in6 := object.Comms.Find(call.Handle(6))
		if in6 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(6)))
		}
		in4 := object.Ops.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(in6, object.Ops.Invalid("op", call.Handle(4)))
		}
		err := mpiReduce(call, call.Address(0), call.Address(1), call.Int(2), object.Datatypes.Find(call.Handle(3)), in4, call.Int(5), in6)
		if err != nil {
			return call.Fail(in6, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Reduce_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in6 := object.Comms.Find(call.Handle(6))
		if in6 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(6)))
		}
		in4 := object.Ops.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(in6, object.Ops.Invalid("op", call.Handle(4)))
		}
		if call.Address(8) == 0 {
			return call.Fail(in6, object.Null("request"))
		}
		out8, err := mpiReduceInit(call, call.Address(0), call.Address(1), call.Int(2), object.Datatypes.Find(call.Handle(3)), in4, call.Int(5), in6, object.Infos.Find(call.Handle(7)))
		if err != nil {
			*call.HandleAt(8) = abi.RequestNull
			return call.Fail(in6, err)
		}
		if out8 == nil {
			*call.HandleAt(8) = abi.RequestNull
		} else {
			*call.HandleAt(8) = out8.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Reduce_local", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in4 := object.Ops.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(nil, object.Ops.Invalid("op", call.Handle(4)))
		}
		err := mpiReduceLocal(call, call.Address(0), call.Address(1), call.Int(2), object.Datatypes.Find(call.Handle(3)), in4)
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Reduce_scatter", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		in4 := object.Ops.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(in5, object.Ops.Invalid("op", call.Handle(4)))
		}
		err := mpiReduceScatter(call, call.Address(0), call.Address(1), call.Address(2).Ints(call.Large()), object.Datatypes.Find(call.Handle(3)), in4, in5)
		if err != nil {
			return call.Fail(in5, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Reduce_scatter_block", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		in4 := object.Ops.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(in5, object.Ops.Invalid("op", call.Handle(4)))
		}
		err := mpiReduceScatterBlock(call, call.Address(0), call.Address(1), call.Int(2), object.Datatypes.Find(call.Handle(3)), in4, in5)
		if err != nil {
			return call.Fail(in5, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Reduce_scatter_block_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		in4 := object.Ops.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(in5, object.Ops.Invalid("op", call.Handle(4)))
		}
		if call.Address(7) == 0 {
			return call.Fail(in5, object.Null("request"))
		}
		out7, err := mpiReduceScatterBlockInit(call, call.Address(0), call.Address(1), call.Int(2), object.Datatypes.Find(call.Handle(3)), in4, in5, object.Infos.Find(call.Handle(6)))
		if err != nil {
			*call.HandleAt(7) = abi.RequestNull
			return call.Fail(in5, err)
		}
		if out7 == nil {
			*call.HandleAt(7) = abi.RequestNull
		} else {
			*call.HandleAt(7) = out7.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Reduce_scatter_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		in4 := object.Ops.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(in5, object.Ops.Invalid("op", call.Handle(4)))
		}
		if call.Address(7) == 0 {
			return call.Fail(in5, object.Null("request"))
		}
		out7, err := mpiReduceScatterInit(call, call.Address(0), call.Address(1), call.Address(2).Ints(call.Large()), object.Datatypes.Find(call.Handle(3)), in4, in5, object.Infos.Find(call.Handle(6)))
		if err != nil {
			*call.HandleAt(7) = abi.RequestNull
			return call.Fail(in5, err)
		}
		if out7 == nil {
			*call.HandleAt(7) = abi.RequestNull
		} else {
			*call.HandleAt(7) = out7.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Scan", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		in4 := object.Ops.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(in5, object.Ops.Invalid("op", call.Handle(4)))
		}
		err := mpiScan(call, call.Address(0), call.Address(1), call.Int(2), object.Datatypes.Find(call.Handle(3)), in4, in5)
		if err != nil {
			return call.Fail(in5, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Scan_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		in4 := object.Ops.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(in5, object.Ops.Invalid("op", call.Handle(4)))
		}
		if call.Address(7) == 0 {
			return call.Fail(in5, object.Null("request"))
		}
		out7, err := mpiScanInit(call, call.Address(0), call.Address(1), call.Int(2), object.Datatypes.Find(call.Handle(3)), in4, in5, object.Infos.Find(call.Handle(6)))
		if err != nil {
			*call.HandleAt(7) = abi.RequestNull
			return call.Fail(in5, err)
		}
		if out7 == nil {
			*call.HandleAt(7) = abi.RequestNull
		} else {
			*call.HandleAt(7) = out7.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Scatter", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in7 := object.Comms.Find(call.Handle(7))
		if in7 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(7)))
		}
		err := mpiScatter(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Int(4), object.Datatypes.Find(call.Handle(5)), call.Int(6), in7)
		if err != nil {
			return call.Fail(in7, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Scatter_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in7 := object.Comms.Find(call.Handle(7))
		if in7 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(7)))
		}
		if call.Address(9) == 0 {
			return call.Fail(in7, object.Null("request"))
		}
		out9, err := mpiScatterInit(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Int(4), object.Datatypes.Find(call.Handle(5)), call.Int(6), in7, object.Infos.Find(call.Handle(8)))
		if err != nil {
			*call.HandleAt(9) = abi.RequestNull
			return call.Fail(in7, err)
		}
		if out9 == nil {
			*call.HandleAt(9) = abi.RequestNull
		} else {
			*call.HandleAt(9) = out9.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Scatterv", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in8 := object.Comms.Find(call.Handle(8))
		if in8 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(8)))
		}
		err := mpiScatterv(call, call.Address(0), call.Address(1).Ints(call.Large()), call.Address(2).Ints(call.Large()), object.Datatypes.Find(call.Handle(3)), call.Address(4), call.Int(5), object.Datatypes.Find(call.Handle(6)), call.Int(7), in8)
		if err != nil {
			return call.Fail(in8, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Scatterv_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in8 := object.Comms.Find(call.Handle(8))
		if in8 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(8)))
		}
		if call.Address(10) == 0 {
			return call.Fail(in8, object.Null("request"))
		}
		out10, err := mpiScattervInit(call, call.Address(0), call.Address(1).Ints(call.Large()), call.Address(2).Ints(call.Large()), object.Datatypes.Find(call.Handle(3)), call.Address(4), call.Int(5), object.Datatypes.Find(call.Handle(6)), call.Int(7), in8, object.Infos.Find(call.Handle(9)))
		if err != nil {
			*call.HandleAt(10) = abi.RequestNull
			return call.Fail(in8, err)
		}
		if out10 == nil {
			*call.HandleAt(10) = abi.RequestNull
		} else {
			*call.HandleAt(10) = out10.Handle
		}
		return abi.Success
	})
}
