// Code generated from the table of MPI. DO NOT EDIT.

package environment

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func init() {
	object.Serve("MPIX_GPU_query_support", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("is_supported"))
		}
		out1, err := mpiGpuQuerySupport(call, call.Int(0))
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(1).SetFlag(out1)
		return abi.Success
	})
	object.Serve("MPI_Abort", func(call *object.Call) int {
		mpiAbort(call, object.Comms.Find(call.Handle(0)), call.Int(1))
		return abi.Success
	})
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
	object.Serve("MPI_Finalized", func(call *object.Call) int {
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("flag"))
		}
		out0 := mpiFinalized(call)
		call.Address(0).SetFlag(out0)
		return abi.Success
	})
	object.Serve("MPI_Get_library_version", func(call *object.Call) int {
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("version"))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("resultlen"))
		}
		out1 := mpiGetLibraryVersion(call, call.Address(0))
		call.Address(1).Ints(false).Set(0, out1)
		return abi.Success
	})
	object.Serve("MPI_Get_processor_name", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("name"))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("resultlen"))
		}
		out1, err := mpiGetProcessorName(call, call.Address(0))
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(1).Ints(false).Set(0, out1)
		return abi.Success
	})
	object.Serve("MPI_Get_version", func(call *object.Call) int {
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("version"))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("subversion"))
		}
		out0, out1 := mpiGetVersion(call)
		call.Address(0).Ints(false).Set(0, out0)
		call.Address(1).Ints(false).Set(0, out1)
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
	object.Serve("MPI_Initialized", func(call *object.Call) int {
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("flag"))
		}
		out0 := mpiInitialized(call)
		call.Address(0).SetFlag(out0)
		return abi.Success
	})
	object.Serve("MPI_Is_thread_main", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("flag"))
		}
		out0 := mpiIsThreadMain(call)
		call.Address(0).SetFlag(out0)
		return abi.Success
	})
	object.Serve("MPI_Query_thread", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("provided"))
		}
		out0 := mpiQueryThread(call)
		call.Address(0).Ints(false).Set(0, out0)
		return abi.Success
	})
	object.Serve("MPI_Add_error_class", func(call *object.Call) int {
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("errorclass"))
		}
		out0 := mpiAddErrorClass(call)
		call.Address(0).Ints(false).Set(0, out0)
		return abi.Success
	})
	object.Serve("MPI_Add_error_code", func(call *object.Call) int {
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("errorcode"))
		}
		out1, err := mpiAddErrorCode(call, call.Int(0))
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(1).Ints(false).Set(0, out1)
		return abi.Success
	})
	object.Serve("MPI_Add_error_string", func(call *object.Call) int {
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("string"))
		}
		err := mpiAddErrorString(call, call.Int(0), call.Address(1).Text())
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_call_errhandler", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		mpiCommCallErrhandler(call, in0, call.Int(1))
		return abi.Success
	})
	object.Serve("MPI_Comm_create_errhandler", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("errhandler"))
		}
		out2, err := mpiCommCreateErrhandler(call, call.Callback(0))
		if err != nil {
			*call.HandleAt(2) = abi.ErrhandlerNull
			return call.Fail(nil, err)
		}
		if out2 == nil {
			*call.HandleAt(2) = abi.ErrhandlerNull
		} else {
			*call.HandleAt(2) = out2.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_get_errhandler", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("errhandler"))
		}
		out1 := mpiCommGetErrhandler(call, in0)
		if out1 == nil {
			*call.HandleAt(1) = abi.ErrhandlerNull
		} else {
			*call.HandleAt(1) = out1.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_set_errhandler", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		in1 := object.Errhandlers.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(in0, object.Errhandlers.Invalid("errhandler", call.Handle(1)))
		}
		err := mpiCommSetErrhandler(call, in0, in1)
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Errhandler_create", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("errhandler"))
		}
		out2, err := mpiErrhandlerCreate(call, call.Callback(0))
		if err != nil {
			*call.HandleAt(2) = abi.ErrhandlerNull
			return call.Fail(nil, err)
		}
		if out2 == nil {
			*call.HandleAt(2) = abi.ErrhandlerNull
		} else {
			*call.HandleAt(2) = out2.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Errhandler_free", func(call *object.Call) int {
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("errhandler"))
		}
		in0 := object.Errhandlers.Find(*call.HandleAt(0))
		if in0 == nil {
			return call.Fail(nil, object.Errhandlers.Invalid("errhandler", *call.HandleAt(0)))
		}
		mpiErrhandlerFree(call, in0)
		*call.HandleAt(0) = abi.ErrhandlerNull
		return abi.Success
	})
	object.Serve("MPI_Errhandler_get", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("errhandler"))
		}
		out1 := mpiErrhandlerGet(call, in0)
		if out1 == nil {
			*call.HandleAt(1) = abi.ErrhandlerNull
		} else {
			*call.HandleAt(1) = out1.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Errhandler_set", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		in1 := object.Errhandlers.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(in0, object.Errhandlers.Invalid("errhandler", call.Handle(1)))
		}
		err := mpiErrhandlerSet(call, in0, in1)
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Error_class", func(call *object.Call) int {
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("errorclass"))
		}
		out1, err := mpiErrorClass(call, call.Int(0))
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(1).Ints(false).Set(0, out1)
		return abi.Success
	})
	object.Serve("MPI_Error_string", func(call *object.Call) int {
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("string"))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("resultlen"))
		}
		out2 := mpiErrorString(call, call.Int(0), call.Address(1))
		call.Address(2).Ints(false).Set(0, out2)
		return abi.Success
	})
	object.Serve("MPI_Remove_error_class", func(call *object.Call) int {
		err := mpiRemoveErrorClass(call, call.Int(0))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Remove_error_code", func(call *object.Call) int {
		err := mpiRemoveErrorCode(call, call.Int(0))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Remove_error_string", func(call *object.Call) int {
		err := mpiRemoveErrorString(call, call.Int(0))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Win_call_errhandler", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Wins.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(0)))
		}
		mpiWinCallErrhandler(call, in0, call.Int(1))
		return abi.Success
	})
	object.Serve("MPI_Win_create_errhandler", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("errhandler"))
		}
		out2, err := mpiWinCreateErrhandler(call, call.Callback(0))
		if err != nil {
			*call.HandleAt(2) = abi.ErrhandlerNull
			return call.Fail(nil, err)
		}
		if out2 == nil {
			*call.HandleAt(2) = abi.ErrhandlerNull
		} else {
			*call.HandleAt(2) = out2.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Win_get_errhandler", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Wins.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("errhandler"))
		}
		out1 := mpiWinGetErrhandler(call, in0)
		if out1 == nil {
			*call.HandleAt(1) = abi.ErrhandlerNull
		} else {
			*call.HandleAt(1) = out1.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Win_set_errhandler", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Wins.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(0)))
		}
		in1 := object.Errhandlers.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(in0, object.Errhandlers.Invalid("errhandler", call.Handle(1)))
		}
		err := mpiWinSetErrhandler(call, in0, in1)
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
}
