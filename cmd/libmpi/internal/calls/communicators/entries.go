// Code generated from the table of MPI. DO NOT EDIT.

package communicators

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func init() {
	object.Serve("MPIX_Comm_test_threadcomm", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("flag"))
		}
		out1, err := mpiCommTestThreadcomm(call, in0)
		if err != nil {
			return call.Fail(in0, err)
		}
		call.Address(1).SetFlag(out1)
		return abi.Success
	})
	object.Serve("MPI_Comm_compare", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm1", call.Handle(0)))
		}
		in1 := object.Comms.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(in0, object.Comms.Invalid("comm2", call.Handle(1)))
		}
		if call.Address(2) == 0 {
			return call.Fail(in0, object.Null("result"))
		}
		out2, err := mpiCommCompare(call, in0, in1)
		if err != nil {
			return call.Fail(in0, err)
		}
		call.Address(2).Ints(false).Set(0, out2)
		return abi.Success
	})
	object.Serve("MPI_Comm_create", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		in1 := object.Groups.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(in0, object.Groups.Invalid("group", call.Handle(1)))
		}
		if call.Address(2) == 0 {
			return call.Fail(in0, object.Null("newcomm"))
		}
		out2, err := mpiCommCreate(call, in0, in1)
		if err != nil {
			*call.HandleAt(2) = abi.CommNull
			return call.Fail(in0, err)
		}
		if out2 == nil {
			*call.HandleAt(2) = abi.CommNull
		} else {
			*call.HandleAt(2) = out2.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_create_group", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		in1 := object.Groups.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(in0, object.Groups.Invalid("group", call.Handle(1)))
		}
		if call.Address(3) == 0 {
			return call.Fail(in0, object.Null("newcomm"))
		}
		out3, err := mpiCommCreateGroup(call, in0, in1, call.Int(2))
		if err != nil {
			*call.HandleAt(3) = abi.CommNull
			return call.Fail(in0, err)
		}
		if out3 == nil {
			*call.HandleAt(3) = abi.CommNull
		} else {
			*call.HandleAt(3) = out3.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_dup", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("newcomm"))
		}
		out1, err := mpiCommDup(call, in0)
		if err != nil {
			*call.HandleAt(1) = abi.CommNull
			return call.Fail(in0, err)
		}
		if out1 == nil {
			*call.HandleAt(1) = abi.CommNull
		} else {
			*call.HandleAt(1) = out1.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_dup_with_info", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(2) == 0 {
			return call.Fail(in0, object.Null("newcomm"))
		}
		out2, err := mpiCommDupWithInfo(call, in0, object.Infos.Find(call.Handle(1)))
		if err != nil {
			*call.HandleAt(2) = abi.CommNull
			return call.Fail(in0, err)
		}
		if out2 == nil {
			*call.HandleAt(2) = abi.CommNull
		} else {
			*call.HandleAt(2) = out2.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_free", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("comm"))
		}
		in0 := object.Comms.Find(*call.HandleAt(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", *call.HandleAt(0)))
		}
		out0, err := mpiCommFree(call, in0)
		if err != nil {
			return call.Fail(in0, err)
		}
		if out0 == nil {
			*call.HandleAt(0) = abi.CommNull
		} else {
			*call.HandleAt(0) = out0.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_get_info", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("info_used"))
		}
		out1, err := mpiCommGetInfo(call, in0)
		if err != nil {
			*call.HandleAt(1) = abi.InfoNull
			return call.Fail(in0, err)
		}
		if out1 == nil {
			*call.HandleAt(1) = abi.InfoNull
		} else {
			*call.HandleAt(1) = out1.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_get_name", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("comm_name"))
		}
		if call.Address(2) == 0 {
			return call.Fail(in0, object.Null("resultlen"))
		}
		out2, err := mpiCommGetName(call, in0, call.Address(1))
		if err != nil {
			return call.Fail(in0, err)
		}
		call.Address(2).Ints(false).Set(0, out2)
		return abi.Success
	})
	object.Serve("MPI_Comm_group", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("group"))
		}
		out1, err := mpiCommGroup(call, in0)
		if err != nil {
			*call.HandleAt(1) = abi.GroupNull
			return call.Fail(in0, err)
		}
		if out1 == nil {
			*call.HandleAt(1) = abi.GroupNull
		} else {
			*call.HandleAt(1) = out1.Handle
		}
		return abi.Success
	})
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
	object.Serve("MPI_Comm_remote_group", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("group"))
		}
		out1, err := mpiCommRemoteGroup(call, in0)
		if err != nil {
			*call.HandleAt(1) = abi.GroupNull
			return call.Fail(in0, err)
		}
		if out1 == nil {
			*call.HandleAt(1) = abi.GroupNull
		} else {
			*call.HandleAt(1) = out1.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_remote_size", func(call *object.Call) int {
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
		out1, err := mpiCommRemoteSize(call, in0)
		if err != nil {
			return call.Fail(in0, err)
		}
		call.Address(1).Ints(false).Set(0, out1)
		return abi.Success
	})
	object.Serve("MPI_Comm_set_info", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		err := mpiCommSetInfo(call, in0, object.Infos.Find(call.Handle(1)))
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_set_name", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("comm_name"))
		}
		err := mpiCommSetName(call, in0, call.Address(1).Text())
		if err != nil {
			return call.Fail(in0, err)
		}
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
	object.Serve("MPI_Comm_split", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(3) == 0 {
			return call.Fail(in0, object.Null("newcomm"))
		}
		out3, err := mpiCommSplit(call, in0, call.Int(1), call.Int(2))
		if err != nil {
			*call.HandleAt(3) = abi.CommNull
			return call.Fail(in0, err)
		}
		if out3 == nil {
			*call.HandleAt(3) = abi.CommNull
		} else {
			*call.HandleAt(3) = out3.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_test_inter", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("flag"))
		}
		out1, err := mpiCommTestInter(call, in0)
		if err != nil {
			return call.Fail(in0, err)
		}
		call.Address(1).SetFlag(out1)
		return abi.Success
	})
	object.Serve("MPI_Group_compare", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Groups.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Groups.Invalid("group1", call.Handle(0)))
		}
		in1 := object.Groups.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(nil, object.Groups.Invalid("group2", call.Handle(1)))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("result"))
		}
		out2, err := mpiGroupCompare(call, in0, in1)
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(2).Ints(false).Set(0, out2)
		return abi.Success
	})
	object.Serve("MPI_Group_difference", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Groups.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Groups.Invalid("group1", call.Handle(0)))
		}
		in1 := object.Groups.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(nil, object.Groups.Invalid("group2", call.Handle(1)))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("newgroup"))
		}
		out2, err := mpiGroupDifference(call, in0, in1)
		if err != nil {
			*call.HandleAt(2) = abi.GroupNull
			return call.Fail(nil, err)
		}
		if out2 == nil {
			*call.HandleAt(2) = abi.GroupNull
		} else {
			*call.HandleAt(2) = out2.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Group_excl", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Groups.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Groups.Invalid("group", call.Handle(0)))
		}
		if call.Address(3) == 0 {
			return call.Fail(nil, object.Null("newgroup"))
		}
		out3, err := mpiGroupExcl(call, in0, call.Int(1), call.Address(2).Ints(false))
		if err != nil {
			*call.HandleAt(3) = abi.GroupNull
			return call.Fail(nil, err)
		}
		if out3 == nil {
			*call.HandleAt(3) = abi.GroupNull
		} else {
			*call.HandleAt(3) = out3.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Group_free", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("group"))
		}
		in0 := object.Groups.Find(*call.HandleAt(0))
		if in0 == nil {
			return call.Fail(nil, object.Groups.Invalid("group", *call.HandleAt(0)))
		}
		out0, err := mpiGroupFree(call, in0)
		if err != nil {
			return call.Fail(nil, err)
		}
		if out0 == nil {
			*call.HandleAt(0) = abi.GroupNull
		} else {
			*call.HandleAt(0) = out0.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Group_incl", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Groups.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Groups.Invalid("group", call.Handle(0)))
		}
		if call.Address(3) == 0 {
			return call.Fail(nil, object.Null("newgroup"))
		}
		out3, err := mpiGroupIncl(call, in0, call.Int(1), call.Address(2).Ints(false))
		if err != nil {
			*call.HandleAt(3) = abi.GroupNull
			return call.Fail(nil, err)
		}
		if out3 == nil {
			*call.HandleAt(3) = abi.GroupNull
		} else {
			*call.HandleAt(3) = out3.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Group_intersection", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Groups.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Groups.Invalid("group1", call.Handle(0)))
		}
		in1 := object.Groups.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(nil, object.Groups.Invalid("group2", call.Handle(1)))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("newgroup"))
		}
		out2, err := mpiGroupIntersection(call, in0, in1)
		if err != nil {
			*call.HandleAt(2) = abi.GroupNull
			return call.Fail(nil, err)
		}
		if out2 == nil {
			*call.HandleAt(2) = abi.GroupNull
		} else {
			*call.HandleAt(2) = out2.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Group_range_excl", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Groups.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Groups.Invalid("group", call.Handle(0)))
		}
		if call.Address(3) == 0 {
			return call.Fail(nil, object.Null("newgroup"))
		}
		out3, err := mpiGroupRangeExcl(call, in0, call.Int(1), call.Address(2).Ints(false))
		if err != nil {
			*call.HandleAt(3) = abi.GroupNull
			return call.Fail(nil, err)
		}
		if out3 == nil {
			*call.HandleAt(3) = abi.GroupNull
		} else {
			*call.HandleAt(3) = out3.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Group_range_incl", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Groups.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Groups.Invalid("group", call.Handle(0)))
		}
		if call.Address(3) == 0 {
			return call.Fail(nil, object.Null("newgroup"))
		}
		out3, err := mpiGroupRangeIncl(call, in0, call.Int(1), call.Address(2).Ints(false))
		if err != nil {
			*call.HandleAt(3) = abi.GroupNull
			return call.Fail(nil, err)
		}
		if out3 == nil {
			*call.HandleAt(3) = abi.GroupNull
		} else {
			*call.HandleAt(3) = out3.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Group_rank", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Groups.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Groups.Invalid("group", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("rank"))
		}
		out1, err := mpiGroupRank(call, in0)
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(1).Ints(false).Set(0, out1)
		return abi.Success
	})
	object.Serve("MPI_Group_size", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Groups.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Groups.Invalid("group", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("size"))
		}
		out1, err := mpiGroupSize(call, in0)
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(1).Ints(false).Set(0, out1)
		return abi.Success
	})
	object.Serve("MPI_Group_translate_ranks", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Groups.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Groups.Invalid("group1", call.Handle(0)))
		}
		in3 := object.Groups.Find(call.Handle(3))
		if in3 == nil {
			return call.Fail(nil, object.Groups.Invalid("group2", call.Handle(3)))
		}
		err := mpiGroupTranslateRanks(call, in0, call.Int(1), call.Address(2).Ints(false), in3, call.Address(4).Ints(false))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Group_union", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Groups.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Groups.Invalid("group1", call.Handle(0)))
		}
		in1 := object.Groups.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(nil, object.Groups.Invalid("group2", call.Handle(1)))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("newgroup"))
		}
		out2, err := mpiGroupUnion(call, in0, in1)
		if err != nil {
			*call.HandleAt(2) = abi.GroupNull
			return call.Fail(nil, err)
		}
		if out2 == nil {
			*call.HandleAt(2) = abi.GroupNull
		} else {
			*call.HandleAt(2) = out2.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_get_parent", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("parent"))
		}
		out0, err := mpiCommGetParent(call)
		if err != nil {
			*call.HandleAt(0) = abi.CommNull
			return call.Fail(nil, err)
		}
		if out0 == nil {
			*call.HandleAt(0) = abi.CommNull
		} else {
			*call.HandleAt(0) = out0.Handle
		}
		return abi.Success
	})
}
