// Code generated from the table of MPI. DO NOT EDIT.

package onesided

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func init() {
	object.Serve("MPI_Accumulate", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in8 := object.Wins.Find(call.Handle(8))
		if in8 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(8)))
		}
		in7 := object.Ops.Find(call.Handle(7))
		if in7 == nil {
			return call.Fail(in8, object.Ops.Invalid("op", call.Handle(7)))
		}
		err := mpiAccumulate(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), call.Int(5), object.Datatypes.Find(call.Handle(6)), in7, in8)
		if err != nil {
			return call.Fail(in8, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Alloc_mem", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("baseptr"))
		}
		err := mpiAllocMem(call, call.Int(0), object.Infos.Find(call.Handle(1)), call.Address(2))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Compare_and_swap", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in6 := object.Wins.Find(call.Handle(6))
		if in6 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(6)))
		}
		err := mpiCompareAndSwap(call, call.Address(0), call.Address(1), call.Address(2), object.Datatypes.Find(call.Handle(3)), call.Int(4), call.Int(5), in6)
		if err != nil {
			return call.Fail(in6, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Fetch_and_op", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in6 := object.Wins.Find(call.Handle(6))
		if in6 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(6)))
		}
		in5 := object.Ops.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(in6, object.Ops.Invalid("op", call.Handle(5)))
		}
		err := mpiFetchAndOp(call, call.Address(0), call.Address(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), in5, in6)
		if err != nil {
			return call.Fail(in6, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Free_mem", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		err := mpiFreeMem(call, call.Address(0))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Get", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in7 := object.Wins.Find(call.Handle(7))
		if in7 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(7)))
		}
		err := mpiGet(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), call.Int(5), object.Datatypes.Find(call.Handle(6)), in7)
		if err != nil {
			return call.Fail(in7, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Get_accumulate", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in11 := object.Wins.Find(call.Handle(11))
		if in11 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(11)))
		}
		in10 := object.Ops.Find(call.Handle(10))
		if in10 == nil {
			return call.Fail(in11, object.Ops.Invalid("op", call.Handle(10)))
		}
		err := mpiGetAccumulate(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Int(4), object.Datatypes.Find(call.Handle(5)), call.Int(6), call.Int(7), call.Int(8), object.Datatypes.Find(call.Handle(9)), in10, in11)
		if err != nil {
			return call.Fail(in11, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Put", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in7 := object.Wins.Find(call.Handle(7))
		if in7 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(7)))
		}
		err := mpiPut(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), call.Int(5), object.Datatypes.Find(call.Handle(6)), in7)
		if err != nil {
			return call.Fail(in7, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Raccumulate", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in8 := object.Wins.Find(call.Handle(8))
		if in8 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(8)))
		}
		in7 := object.Ops.Find(call.Handle(7))
		if in7 == nil {
			return call.Fail(in8, object.Ops.Invalid("op", call.Handle(7)))
		}
		if call.Address(9) == 0 {
			return call.Fail(in8, object.Null("request"))
		}
		out9, err := mpiRaccumulate(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), call.Int(5), object.Datatypes.Find(call.Handle(6)), in7, in8)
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
	object.Serve("MPI_Rget", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in7 := object.Wins.Find(call.Handle(7))
		if in7 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(7)))
		}
		if call.Address(8) == 0 {
			return call.Fail(in7, object.Null("request"))
		}
		out8, err := mpiRget(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), call.Int(5), object.Datatypes.Find(call.Handle(6)), in7)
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
	object.Serve("MPI_Rget_accumulate", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in11 := object.Wins.Find(call.Handle(11))
		if in11 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(11)))
		}
		in10 := object.Ops.Find(call.Handle(10))
		if in10 == nil {
			return call.Fail(in11, object.Ops.Invalid("op", call.Handle(10)))
		}
		if call.Address(12) == 0 {
			return call.Fail(in11, object.Null("request"))
		}
		out12, err := mpiRgetAccumulate(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Int(4), object.Datatypes.Find(call.Handle(5)), call.Int(6), call.Int(7), call.Int(8), object.Datatypes.Find(call.Handle(9)), in10, in11)
		if err != nil {
			*call.HandleAt(12) = abi.RequestNull
			return call.Fail(in11, err)
		}
		if out12 == nil {
			*call.HandleAt(12) = abi.RequestNull
		} else {
			*call.HandleAt(12) = out12.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Rput", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in7 := object.Wins.Find(call.Handle(7))
		if in7 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(7)))
		}
		if call.Address(8) == 0 {
			return call.Fail(in7, object.Null("request"))
		}
		out8, err := mpiRput(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), call.Int(5), object.Datatypes.Find(call.Handle(6)), in7)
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
	object.Serve("MPI_Win_allocate", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in3 := object.Comms.Find(call.Handle(3))
		if in3 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(3)))
		}
		if call.Address(4) == 0 {
			return call.Fail(in3, object.Null("baseptr"))
		}
		if call.Address(5) == 0 {
			return call.Fail(in3, object.Null("win"))
		}
		out5, err := mpiWinAllocate(call, call.Int(0), call.Int(1), object.Infos.Find(call.Handle(2)), in3, call.Address(4))
		if err != nil {
			*call.HandleAt(5) = abi.WinNull
			return call.Fail(in3, err)
		}
		if out5 == nil {
			*call.HandleAt(5) = abi.WinNull
		} else {
			*call.HandleAt(5) = out5.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Win_allocate_shared", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in3 := object.Comms.Find(call.Handle(3))
		if in3 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(3)))
		}
		if call.Address(4) == 0 {
			return call.Fail(in3, object.Null("baseptr"))
		}
		if call.Address(5) == 0 {
			return call.Fail(in3, object.Null("win"))
		}
		out5, err := mpiWinAllocateShared(call, call.Int(0), call.Int(1), object.Infos.Find(call.Handle(2)), in3, call.Address(4))
		if err != nil {
			*call.HandleAt(5) = abi.WinNull
			return call.Fail(in3, err)
		}
		if out5 == nil {
			*call.HandleAt(5) = abi.WinNull
		} else {
			*call.HandleAt(5) = out5.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Win_attach", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Wins.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(0)))
		}
		err := mpiWinAttach(call, in0, call.Address(1), call.Int(2))
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Win_complete", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Wins.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(0)))
		}
		err := mpiWinComplete(call, in0)
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Win_create", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in4 := object.Comms.Find(call.Handle(4))
		if in4 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(4)))
		}
		if call.Address(5) == 0 {
			return call.Fail(in4, object.Null("win"))
		}
		out5, err := mpiWinCreate(call, call.Address(0), call.Int(1), call.Int(2), object.Infos.Find(call.Handle(3)), in4)
		if err != nil {
			*call.HandleAt(5) = abi.WinNull
			return call.Fail(in4, err)
		}
		if out5 == nil {
			*call.HandleAt(5) = abi.WinNull
		} else {
			*call.HandleAt(5) = out5.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Win_create_dynamic", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in1 := object.Comms.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(1)))
		}
		if call.Address(2) == 0 {
			return call.Fail(in1, object.Null("win"))
		}
		out2, err := mpiWinCreateDynamic(call, object.Infos.Find(call.Handle(0)), in1)
		if err != nil {
			*call.HandleAt(2) = abi.WinNull
			return call.Fail(in1, err)
		}
		if out2 == nil {
			*call.HandleAt(2) = abi.WinNull
		} else {
			*call.HandleAt(2) = out2.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Win_detach", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Wins.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(0)))
		}
		err := mpiWinDetach(call, in0, call.Address(1))
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Win_fence", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in1 := object.Wins.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(1)))
		}
		err := mpiWinFence(call, call.Int(0), in1)
		if err != nil {
			return call.Fail(in1, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Win_flush", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in1 := object.Wins.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(1)))
		}
		err := mpiWinFlush(call, call.Int(0), in1)
		if err != nil {
			return call.Fail(in1, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Win_flush_all", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Wins.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(0)))
		}
		err := mpiWinFlushAll(call, in0)
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Win_flush_local", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in1 := object.Wins.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(1)))
		}
		err := mpiWinFlushLocal(call, call.Int(0), in1)
		if err != nil {
			return call.Fail(in1, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Win_flush_local_all", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Wins.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(0)))
		}
		err := mpiWinFlushLocalAll(call, in0)
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Win_free", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("win"))
		}
		in0 := object.Wins.Find(*call.HandleAt(0))
		if in0 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", *call.HandleAt(0)))
		}
		out0, err := mpiWinFree(call, in0)
		if err != nil {
			return call.Fail(in0, err)
		}
		if out0 == nil {
			*call.HandleAt(0) = abi.WinNull
		} else {
			*call.HandleAt(0) = out0.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Win_get_group", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Wins.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("group"))
		}
		out1 := mpiWinGetGroup(call, in0)
		if out1 == nil {
			*call.HandleAt(1) = abi.GroupNull
		} else {
			*call.HandleAt(1) = out1.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Win_get_info", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Wins.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("info_used"))
		}
		out1 := mpiWinGetInfo(call, in0)
		if out1 == nil {
			*call.HandleAt(1) = abi.InfoNull
		} else {
			*call.HandleAt(1) = out1.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Win_get_name", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("win_name"))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("resultlen"))
		}
		out2, err := mpiWinGetName(call, object.Wins.Find(call.Handle(0)), call.Address(1))
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(2).Ints(false).Set(0, out2)
		return abi.Success
	})
	object.Serve("MPI_Win_lock", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in3 := object.Wins.Find(call.Handle(3))
		if in3 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(3)))
		}
		err := mpiWinLock(call, call.Int(0), call.Int(1), call.Int(2), in3)
		if err != nil {
			return call.Fail(in3, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Win_lock_all", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in1 := object.Wins.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(1)))
		}
		err := mpiWinLockAll(call, call.Int(0), in1)
		if err != nil {
			return call.Fail(in1, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Win_post", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in2 := object.Wins.Find(call.Handle(2))
		if in2 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(2)))
		}
		in0 := object.Groups.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(in2, object.Groups.Invalid("group", call.Handle(0)))
		}
		err := mpiWinPost(call, in0, call.Int(1), in2)
		if err != nil {
			return call.Fail(in2, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Win_set_info", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Wins.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(0)))
		}
		mpiWinSetInfo(call, in0, object.Infos.Find(call.Handle(1)))
		return abi.Success
	})
	object.Serve("MPI_Win_set_name", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Wins.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("win_name"))
		}
		mpiWinSetName(call, in0, call.Address(1).Text())
		return abi.Success
	})
	object.Serve("MPI_Win_shared_query", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Wins.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(0)))
		}
		if call.Address(2) == 0 {
			return call.Fail(in0, object.Null("size"))
		}
		if call.Address(3) == 0 {
			return call.Fail(in0, object.Null("disp_unit"))
		}
		if call.Address(4) == 0 {
			return call.Fail(in0, object.Null("baseptr"))
		}
		out2, out3, err := mpiWinSharedQuery(call, in0, call.Int(1), call.Address(4))
		if err != nil {
			return call.Fail(in0, err)
		}
		call.Address(2).Ints(true).Set(0, out2)
		call.Address(3).Ints(call.Large()).Set(0, out3)
		return abi.Success
	})
	object.Serve("MPI_Win_start", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in2 := object.Wins.Find(call.Handle(2))
		if in2 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(2)))
		}
		in0 := object.Groups.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(in2, object.Groups.Invalid("group", call.Handle(0)))
		}
		err := mpiWinStart(call, in0, call.Int(1), in2)
		if err != nil {
			return call.Fail(in2, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Win_sync", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Wins.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(0)))
		}
		mpiWinSync(call, in0)
		return abi.Success
	})
	object.Serve("MPI_Win_test", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Wins.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("flag"))
		}
		out1, err := mpiWinTest(call, in0)
		if err != nil {
			return call.Fail(in0, err)
		}
		call.Address(1).SetFlag(out1)
		return abi.Success
	})
	object.Serve("MPI_Win_unlock", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in1 := object.Wins.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(1)))
		}
		err := mpiWinUnlock(call, call.Int(0), in1)
		if err != nil {
			return call.Fail(in1, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Win_unlock_all", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Wins.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(0)))
		}
		err := mpiWinUnlockAll(call, in0)
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Win_wait", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Wins.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(0)))
		}
		err := mpiWinWait(call, in0)
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
}
