// Code generated from the table of MPI. DO NOT EDIT.

package messages

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func init() {
	object.Serve("MPI_Bsend", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		err := mpiBsend(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), in5)
		if err != nil {
			return call.Fail(in5, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Bsend_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		if call.Address(6) == 0 {
			return call.Fail(in5, object.Null("request"))
		}
		out6, err := mpiBsendInit(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), in5)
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
	object.Serve("MPI_Buffer_attach", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		err := mpiBufferAttach(call, call.Address(0), call.Int(1))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Buffer_detach", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("buffer_addr"))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("size"))
		}
		out1, err := mpiBufferDetach(call, call.Address(0))
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(1).Ints(call.Large()).Set(0, out1)
		return abi.Success
	})
	object.Serve("MPI_Buffer_flush", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		err := mpiBufferFlush(call)
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Buffer_iflush", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("request"))
		}
		out0 := mpiBufferIflush(call)
		if out0 == nil {
			*call.HandleAt(0) = abi.RequestNull
		} else {
			*call.HandleAt(0) = out0.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_attach_buffer", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		err := mpiCommAttachBuffer(call, in0, call.Address(1), call.Int(2))
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_detach_buffer", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("buffer_addr"))
		}
		if call.Address(2) == 0 {
			return call.Fail(in0, object.Null("size"))
		}
		out2, err := mpiCommDetachBuffer(call, in0, call.Address(1))
		if err != nil {
			return call.Fail(in0, err)
		}
		call.Address(2).Ints(call.Large()).Set(0, out2)
		return abi.Success
	})
	object.Serve("MPI_Comm_flush_buffer", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		err := mpiCommFlushBuffer(call, in0)
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_iflush_buffer", func(call *object.Call) int {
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
		out1 := mpiCommIflushBuffer(call, in0)
		if out1 == nil {
			*call.HandleAt(1) = abi.RequestNull
		} else {
			*call.HandleAt(1) = out1.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Ibsend", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		if call.Address(6) == 0 {
			return call.Fail(in5, object.Null("request"))
		}
		out6, err := mpiIbsend(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), in5)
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
	object.Serve("MPI_Improbe", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in2 := object.Comms.Find(call.Handle(2))
		if in2 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(2)))
		}
		if call.Address(3) == 0 {
			return call.Fail(in2, object.Null("flag"))
		}
		if call.Address(4) == 0 {
			return call.Fail(in2, object.Null("message"))
		}
		out3, out4, err := mpiImprobe(call, call.Int(0), call.Int(1), in2, call.Status(5))
		if err != nil {
			*call.HandleAt(4) = abi.MessageNull
			return call.Fail(in2, err)
		}
		call.Address(3).SetFlag(out3)
		if out4 == nil {
			*call.HandleAt(4) = abi.MessageNull
		} else {
			*call.HandleAt(4) = out4.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Imrecv", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(4) == 0 {
			return call.Fail(nil, object.Null("request"))
		}
		out4, err := mpiImrecv(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.HandleAt(3))
		if err != nil {
			*call.HandleAt(4) = abi.RequestNull
			return call.Fail(nil, err)
		}
		if out4 == nil {
			*call.HandleAt(4) = abi.RequestNull
		} else {
			*call.HandleAt(4) = out4.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Iprobe", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in2 := object.Comms.Find(call.Handle(2))
		if in2 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(2)))
		}
		if call.Address(3) == 0 {
			return call.Fail(in2, object.Null("flag"))
		}
		out3, err := mpiIprobe(call, call.Int(0), call.Int(1), in2, call.Status(4))
		if err != nil {
			return call.Fail(in2, err)
		}
		call.Address(3).SetFlag(out3)
		return abi.Success
	})
	object.Serve("MPI_Irecv", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		if call.Address(6) == 0 {
			return call.Fail(in5, object.Null("request"))
		}
		out6, err := mpiIrecv(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), in5)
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
	object.Serve("MPI_Irsend", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		if call.Address(6) == 0 {
			return call.Fail(in5, object.Null("request"))
		}
		out6, err := mpiIrsend(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), in5)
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
	object.Serve("MPI_Isend", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		if call.Address(6) == 0 {
			return call.Fail(in5, object.Null("request"))
		}
		out6, err := mpiIsend(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), in5)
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
	object.Serve("MPI_Isendrecv", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in10 := object.Comms.Find(call.Handle(10))
		if in10 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(10)))
		}
		if call.Address(11) == 0 {
			return call.Fail(in10, object.Null("request"))
		}
		out11, err := mpiIsendrecv(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), call.Address(5), call.Int(6), object.Datatypes.Find(call.Handle(7)), call.Int(8), call.Int(9), in10)
		if err != nil {
			*call.HandleAt(11) = abi.RequestNull
			return call.Fail(in10, err)
		}
		if out11 == nil {
			*call.HandleAt(11) = abi.RequestNull
		} else {
			*call.HandleAt(11) = out11.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Isendrecv_replace", func(call *object.Call) int {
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
		out8, err := mpiIsendrecvReplace(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), call.Int(5), call.Int(6), in7)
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
	object.Serve("MPI_Issend", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		if call.Address(6) == 0 {
			return call.Fail(in5, object.Null("request"))
		}
		out6, err := mpiIssend(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), in5)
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
	object.Serve("MPI_Mprobe", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in2 := object.Comms.Find(call.Handle(2))
		if in2 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(2)))
		}
		if call.Address(3) == 0 {
			return call.Fail(in2, object.Null("message"))
		}
		out3, err := mpiMprobe(call, call.Int(0), call.Int(1), in2, call.Status(4))
		if err != nil {
			*call.HandleAt(3) = abi.MessageNull
			return call.Fail(in2, err)
		}
		if out3 == nil {
			*call.HandleAt(3) = abi.MessageNull
		} else {
			*call.HandleAt(3) = out3.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Mrecv", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		err := mpiMrecv(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.HandleAt(3), call.Status(4))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Parrived", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("flag"))
		}
		out2, err := mpiParrived(call, call.Handle(0), call.Int(1))
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(2).SetFlag(out2)
		return abi.Success
	})
	object.Serve("MPI_Pready", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		err := mpiPready(call, call.Int(0), call.Handle(1))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Pready_list", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		err := mpiPreadyList(call, call.Int(0), call.Address(1).Ints(false), call.Handle(2))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Pready_range", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		err := mpiPreadyRange(call, call.Int(0), call.Int(1), call.Handle(2))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Precv_init", func(call *object.Call) int {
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
		out8, err := mpiPrecvInit(call, call.Address(0), call.Int(1), call.Int(2), object.Datatypes.Find(call.Handle(3)), call.Int(4), call.Int(5), in6, object.Infos.Find(call.Handle(7)))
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
	object.Serve("MPI_Probe", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in2 := object.Comms.Find(call.Handle(2))
		if in2 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(2)))
		}
		err := mpiProbe(call, call.Int(0), call.Int(1), in2, call.Status(3))
		if err != nil {
			return call.Fail(in2, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Psend_init", func(call *object.Call) int {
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
		out8, err := mpiPsendInit(call, call.Address(0), call.Int(1), call.Int(2), object.Datatypes.Find(call.Handle(3)), call.Int(4), call.Int(5), in6, object.Infos.Find(call.Handle(7)))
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
	object.Serve("MPI_Recv_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		if call.Address(6) == 0 {
			return call.Fail(in5, object.Null("request"))
		}
		out6, err := mpiRecvInit(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), in5)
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
	object.Serve("MPI_Rsend", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		err := mpiRsend(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), in5)
		if err != nil {
			return call.Fail(in5, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Rsend_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		if call.Address(6) == 0 {
			return call.Fail(in5, object.Null("request"))
		}
		out6, err := mpiRsendInit(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), in5)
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
	object.Serve("MPI_Send_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		if call.Address(6) == 0 {
			return call.Fail(in5, object.Null("request"))
		}
		out6, err := mpiSendInit(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), in5)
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
	object.Serve("MPI_Sendrecv", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in10 := object.Comms.Find(call.Handle(10))
		if in10 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(10)))
		}
		err := mpiSendrecv(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), call.Address(5), call.Int(6), object.Datatypes.Find(call.Handle(7)), call.Int(8), call.Int(9), in10, call.Status(11))
		if err != nil {
			return call.Fail(in10, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Sendrecv_replace", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in7 := object.Comms.Find(call.Handle(7))
		if in7 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(7)))
		}
		err := mpiSendrecvReplace(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), call.Int(5), call.Int(6), in7, call.Status(8))
		if err != nil {
			return call.Fail(in7, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Ssend", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		err := mpiSsend(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), in5)
		if err != nil {
			return call.Fail(in5, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Ssend_init", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Comms.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(5)))
		}
		if call.Address(6) == 0 {
			return call.Fail(in5, object.Null("request"))
		}
		out6, err := mpiSsendInit(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Int(3), call.Int(4), in5)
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
	object.Serve("MPI_Cancel", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("request"))
		}
		err := mpiCancel(call, call.HandleAt(0))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Grequest_complete", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		err := mpiGrequestComplete(call, call.Handle(0))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Grequest_start", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(7) == 0 {
			return call.Fail(nil, object.Null("request"))
		}
		out7 := mpiGrequestStart(call, call.Callback(0), call.Callback(2), call.Callback(4), call.Address(6))
		if out7 == nil {
			*call.HandleAt(7) = abi.RequestNull
		} else {
			*call.HandleAt(7) = out7.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Request_free", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("request"))
		}
		err := mpiRequestFree(call, call.HandleAt(0))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Request_get_status", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		err := mpiRequestGetStatus(call, call.Handle(0), call.Address(1).Ints(false), call.Status(2))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Request_get_status_all", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		err := mpiRequestGetStatusAll(call, call.Int(0), call.Handles(1), call.Address(2).Ints(false), call.Statuses(3))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Request_get_status_any", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		err := mpiRequestGetStatusAny(call, call.Int(0), call.Handles(1), call.Address(2).Ints(false), call.Address(3).Ints(false), call.Status(4))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Request_get_status_some", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		err := mpiRequestGetStatusSome(call, call.Int(0), call.Handles(1), call.Address(2).Ints(false), call.Address(3).Ints(false), call.Statuses(4))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Start", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("request"))
		}
		err := mpiStart(call, call.HandleAt(0))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Startall", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		err := mpiStartall(call, call.Int(0), call.Handles(1))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Status_get_error", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Status(0) == nil {
			return call.Fail(nil, object.Null("status"))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("error"))
		}
		out1 := mpiStatusGetError(call, call.Status(0))
		call.Address(1).Ints(false).Set(0, out1)
		return abi.Success
	})
	object.Serve("MPI_Status_get_source", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Status(0) == nil {
			return call.Fail(nil, object.Null("status"))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("source"))
		}
		out1 := mpiStatusGetSource(call, call.Status(0))
		call.Address(1).Ints(false).Set(0, out1)
		return abi.Success
	})
	object.Serve("MPI_Status_get_tag", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Status(0) == nil {
			return call.Fail(nil, object.Null("status"))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("tag"))
		}
		out1 := mpiStatusGetTag(call, call.Status(0))
		call.Address(1).Ints(false).Set(0, out1)
		return abi.Success
	})
	object.Serve("MPI_Status_set_cancelled", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Status(0) == nil {
			return call.Fail(nil, object.Null("status"))
		}
		mpiStatusSetCancelled(call, call.Status(0), call.Int(1) != 0)
		return abi.Success
	})
	object.Serve("MPI_Status_set_error", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Status(0) == nil {
			return call.Fail(nil, object.Null("status"))
		}
		mpiStatusSetError(call, call.Status(0), call.Int(1))
		return abi.Success
	})
	object.Serve("MPI_Status_set_source", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Status(0) == nil {
			return call.Fail(nil, object.Null("status"))
		}
		mpiStatusSetSource(call, call.Status(0), call.Int(1))
		return abi.Success
	})
	object.Serve("MPI_Status_set_tag", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Status(0) == nil {
			return call.Fail(nil, object.Null("status"))
		}
		mpiStatusSetTag(call, call.Status(0), call.Int(1))
		return abi.Success
	})
	object.Serve("MPI_Test", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("request"))
		}
		err := mpiTest(call, call.HandleAt(0), call.Address(1).Ints(false), call.Status(2))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Test_cancelled", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Status(0) == nil {
			return call.Fail(nil, object.Null("status"))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("flag"))
		}
		out1 := mpiTestCancelled(call, call.Status(0))
		call.Address(1).SetFlag(out1)
		return abi.Success
	})
	object.Serve("MPI_Testall", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		err := mpiTestall(call, call.Int(0), call.Handles(1), call.Address(2).Ints(false), call.Statuses(3))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Testany", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		err := mpiTestany(call, call.Int(0), call.Handles(1), call.Address(2).Ints(false), call.Address(3).Ints(false), call.Status(4))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Testsome", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		err := mpiTestsome(call, call.Int(0), call.Handles(1), call.Address(2).Ints(false), call.Address(3).Ints(false), call.Statuses(4))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Wait", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("request"))
		}
		err := mpiWait(call, call.HandleAt(0), call.Status(1))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Waitall", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		err := mpiWaitall(call, call.Int(0), call.Handles(1), call.Statuses(2))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Waitany", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		err := mpiWaitany(call, call.Int(0), call.Handles(1), call.Address(2).Ints(false), call.Status(3))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Waitsome", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		err := mpiWaitsome(call, call.Int(0), call.Handles(1), call.Address(2).Ints(false), call.Address(3).Ints(false), call.Statuses(4))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
}
