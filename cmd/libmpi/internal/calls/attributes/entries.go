// Code generated from the table of MPI. DO NOT EDIT.

package attributes

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func init() {
	object.Serve("MPI_Attr_delete", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		err := mpiAttrDelete(call, in0, call.Int(1))
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Attr_get", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(2) == 0 {
			return call.Fail(in0, object.Null("attribute_val"))
		}
		if call.Address(3) == 0 {
			return call.Fail(in0, object.Null("flag"))
		}
		out3, err := mpiAttrGet(call, in0, call.Int(1), call.Address(2))
		if err != nil {
			return call.Fail(in0, err)
		}
		call.Address(3).SetFlag(out3)
		return abi.Success
	})
	object.Serve("MPI_Attr_put", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		err := mpiAttrPut(call, in0, call.Int(1), call.Address(2))
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_create_keyval", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(4) == 0 {
			return call.Fail(nil, object.Null("comm_keyval"))
		}
		out4 := mpiCommCreateKeyval(call, call.Callback(0), call.Callback(2), call.Address(5))
		call.Address(4).Ints(false).Set(0, out4)
		return abi.Success
	})
	object.Serve("MPI_Comm_delete_attr", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		err := mpiCommDeleteAttr(call, in0, call.Int(1))
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_free_keyval", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("comm_keyval"))
		}
		out0, err := mpiCommFreeKeyval(call, call.Address(0).Ints(false).At(0))
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(0).Ints(false).Set(0, out0)
		return abi.Success
	})
	object.Serve("MPI_Comm_get_attr", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(2) == 0 {
			return call.Fail(in0, object.Null("attribute_val"))
		}
		if call.Address(3) == 0 {
			return call.Fail(in0, object.Null("flag"))
		}
		out3, err := mpiCommGetAttr(call, in0, call.Int(1), call.Address(2))
		if err != nil {
			return call.Fail(in0, err)
		}
		call.Address(3).SetFlag(out3)
		return abi.Success
	})
	object.Serve("MPI_Comm_set_attr", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		err := mpiCommSetAttr(call, in0, call.Int(1), call.Address(2))
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Keyval_create", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(4) == 0 {
			return call.Fail(nil, object.Null("keyval"))
		}
		out4 := mpiKeyvalCreate(call, call.Callback(0), call.Callback(2), call.Address(5))
		call.Address(4).Ints(false).Set(0, out4)
		return abi.Success
	})
	object.Serve("MPI_Keyval_free", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("keyval"))
		}
		out0, err := mpiKeyvalFree(call, call.Address(0).Ints(false).At(0))
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(0).Ints(false).Set(0, out0)
		return abi.Success
	})
	object.Serve("MPI_Type_create_keyval", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(4) == 0 {
			return call.Fail(nil, object.Null("type_keyval"))
		}
		out4 := mpiTypeCreateKeyval(call, call.Callback(0), call.Callback(2), call.Address(5))
		call.Address(4).Ints(false).Set(0, out4)
		return abi.Success
	})
	object.Serve("MPI_Type_delete_attr", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Datatypes.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", call.Handle(0)))
		}
		err := mpiTypeDeleteAttr(call, in0, call.Int(1))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Type_free_keyval", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("type_keyval"))
		}
		out0, err := mpiTypeFreeKeyval(call, call.Address(0).Ints(false).At(0))
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(0).Ints(false).Set(0, out0)
		return abi.Success
	})
	object.Serve("MPI_Type_get_attr", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Datatypes.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", call.Handle(0)))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("attribute_val"))
		}
		if call.Address(3) == 0 {
			return call.Fail(nil, object.Null("flag"))
		}
		out3, err := mpiTypeGetAttr(call, in0, call.Int(1), call.Address(2))
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(3).SetFlag(out3)
		return abi.Success
	})
	object.Serve("MPI_Type_set_attr", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Datatypes.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", call.Handle(0)))
		}
		err := mpiTypeSetAttr(call, in0, call.Int(1), call.Address(2))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Win_create_keyval", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(4) == 0 {
			return call.Fail(nil, object.Null("win_keyval"))
		}
		out4 := mpiWinCreateKeyval(call, call.Callback(0), call.Callback(2), call.Address(5))
		call.Address(4).Ints(false).Set(0, out4)
		return abi.Success
	})
	object.Serve("MPI_Win_delete_attr", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Wins.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(0)))
		}
		err := mpiWinDeleteAttr(call, in0, call.Int(1))
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Win_free_keyval", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("win_keyval"))
		}
		out0, err := mpiWinFreeKeyval(call, call.Address(0).Ints(false).At(0))
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(0).Ints(false).Set(0, out0)
		return abi.Success
	})
	object.Serve("MPI_Win_get_attr", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Wins.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(0)))
		}
		if call.Address(2) == 0 {
			return call.Fail(in0, object.Null("attribute_val"))
		}
		if call.Address(3) == 0 {
			return call.Fail(in0, object.Null("flag"))
		}
		out3, err := mpiWinGetAttr(call, in0, call.Int(1), call.Address(2))
		if err != nil {
			return call.Fail(in0, err)
		}
		call.Address(3).SetFlag(out3)
		return abi.Success
	})
	object.Serve("MPI_Win_set_attr", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Wins.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Wins.Invalid("win", call.Handle(0)))
		}
		err := mpiWinSetAttr(call, in0, call.Int(1), call.Address(2))
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Info_create", func(call *object.Call) int {
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("info"))
		}
		out0 := mpiInfoCreate(call)
		if out0 == nil {
			*call.HandleAt(0) = abi.InfoNull
		} else {
			*call.HandleAt(0) = out0.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Info_create_env", func(call *object.Call) int {
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("info"))
		}
		out2 := mpiInfoCreateEnv(call, call.Int(0), call.Address(1))
		if out2 == nil {
			*call.HandleAt(2) = abi.InfoNull
		} else {
			*call.HandleAt(2) = out2.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Info_delete", func(call *object.Call) int {
		in0 := object.Infos.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Infos.Invalid("info", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("key"))
		}
		err := mpiInfoDelete(call, in0, call.Address(1).Text())
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Info_dup", func(call *object.Call) int {
		in0 := object.Infos.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Infos.Invalid("info", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("newinfo"))
		}
		out1 := mpiInfoDup(call, in0)
		if out1 == nil {
			*call.HandleAt(1) = abi.InfoNull
		} else {
			*call.HandleAt(1) = out1.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Info_free", func(call *object.Call) int {
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("info"))
		}
		in0 := object.Infos.Find(*call.HandleAt(0))
		if in0 == nil {
			return call.Fail(nil, object.Infos.Invalid("info", *call.HandleAt(0)))
		}
		err := mpiInfoFree(call, in0)
		if err != nil {
			return call.Fail(nil, err)
		}
		*call.HandleAt(0) = abi.InfoNull
		return abi.Success
	})
	object.Serve("MPI_Info_get", func(call *object.Call) int {
		in0 := object.Infos.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Infos.Invalid("info", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("key"))
		}
		if call.Address(3) == 0 {
			return call.Fail(nil, object.Null("value"))
		}
		if call.Address(4) == 0 {
			return call.Fail(nil, object.Null("flag"))
		}
		out4, err := mpiInfoGet(call, in0, call.Address(1).Text(), call.Int(2), call.Address(3))
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(4).SetFlag(out4)
		return abi.Success
	})
	object.Serve("MPI_Info_get_nkeys", func(call *object.Call) int {
		in0 := object.Infos.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Infos.Invalid("info", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("nkeys"))
		}
		out1 := mpiInfoGetNkeys(call, in0)
		call.Address(1).Ints(false).Set(0, out1)
		return abi.Success
	})
	object.Serve("MPI_Info_get_nthkey", func(call *object.Call) int {
		in0 := object.Infos.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Infos.Invalid("info", call.Handle(0)))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("key"))
		}
		err := mpiInfoGetNthkey(call, in0, call.Int(1), call.Address(2))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Info_get_string", func(call *object.Call) int {
		in0 := object.Infos.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Infos.Invalid("info", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("key"))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("buflen"))
		}
		if call.Address(4) == 0 {
			return call.Fail(nil, object.Null("flag"))
		}
		out2, out4, err := mpiInfoGetString(call, in0, call.Address(1).Text(), call.Address(2).Ints(false).At(0), call.Address(3))
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(2).Ints(false).Set(0, out2)
		call.Address(4).SetFlag(out4)
		return abi.Success
	})
	object.Serve("MPI_Info_get_valuelen", func(call *object.Call) int {
		in0 := object.Infos.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Infos.Invalid("info", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("key"))
		}
		if call.Address(3) == 0 {
			return call.Fail(nil, object.Null("flag"))
		}
		out3, err := mpiInfoGetValuelen(call, in0, call.Address(1).Text(), call.Address(2).Ints(false))
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(3).SetFlag(out3)
		return abi.Success
	})
	object.Serve("MPI_Info_set", func(call *object.Call) int {
		in0 := object.Infos.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Infos.Invalid("info", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("key"))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("value"))
		}
		err := mpiInfoSet(call, in0, call.Address(1).Text(), call.Address(2).Text())
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
}
