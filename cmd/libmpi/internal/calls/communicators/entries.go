// Code generated from the table of MPI. DO NOT EDIT.

package communicators

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func init() {
	object.Serve("MPIX_Comm_agree", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		err := mpiCommAgree(call, in0, call.Address(1).Ints(false))
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPIX_Comm_failure_ack", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		mpiCommFailureAck(call, in0)
		return abi.Success
	})
	object.Serve("MPIX_Comm_failure_get_acked", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("failedgrp"))
		}
		out1 := mpiCommFailureGetAcked(call, in0)
		if out1 == nil {
			*call.HandleAt(1) = abi.GroupNull
		} else {
			*call.HandleAt(1) = out1.Handle
		}
		return abi.Success
	})
	object.Serve("MPIX_Comm_get_failed", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("failedgrp"))
		}
		out1 := mpiCommGetFailed(call, in0)
		if out1 == nil {
			*call.HandleAt(1) = abi.GroupNull
		} else {
			*call.HandleAt(1) = out1.Handle
		}
		return abi.Success
	})
	object.Serve("MPIX_Comm_revoke", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		mpiCommRevoke(call, in0)
		return abi.Success
	})
	object.Serve("MPIX_Comm_shrink", func(call *object.Call) int {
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
		out1, err := mpiCommShrink(call, in0)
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
		out1 := mpiCommTestThreadcomm(call, in0)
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
		out2 := mpiCommCompare(call, in0, in1)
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
		err := mpiCommFree(call, in0)
		if err != nil {
			return call.Fail(in0, err)
		}
		*call.HandleAt(0) = abi.CommNull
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
		out1 := mpiCommGetInfo(call, in0)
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
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("comm_name"))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("resultlen"))
		}
		out2, err := mpiCommGetName(call, object.Comms.Find(call.Handle(0)), call.Address(1))
		if err != nil {
			return call.Fail(nil, err)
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
		out1 := mpiCommGroup(call, in0)
		if out1 == nil {
			*call.HandleAt(1) = abi.GroupNull
		} else {
			*call.HandleAt(1) = out1.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_idup", func(call *object.Call) int {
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
		if call.Address(2) == 0 {
			return call.Fail(in0, object.Null("request"))
		}
		out1, out2, err := mpiCommIdup(call, in0)
		if err != nil {
			*call.HandleAt(1) = abi.CommNull
			*call.HandleAt(2) = abi.RequestNull
			return call.Fail(in0, err)
		}
		if out1 == nil {
			*call.HandleAt(1) = abi.CommNull
		} else {
			*call.HandleAt(1) = out1.Handle
		}
		if out2 == nil {
			*call.HandleAt(2) = abi.RequestNull
		} else {
			*call.HandleAt(2) = out2.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_idup_with_info", func(call *object.Call) int {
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
		if call.Address(3) == 0 {
			return call.Fail(in0, object.Null("request"))
		}
		out2, out3, err := mpiCommIdupWithInfo(call, in0, object.Infos.Find(call.Handle(1)))
		if err != nil {
			*call.HandleAt(2) = abi.CommNull
			*call.HandleAt(3) = abi.RequestNull
			return call.Fail(in0, err)
		}
		if out2 == nil {
			*call.HandleAt(2) = abi.CommNull
		} else {
			*call.HandleAt(2) = out2.Handle
		}
		if out3 == nil {
			*call.HandleAt(3) = abi.RequestNull
		} else {
			*call.HandleAt(3) = out3.Handle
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
		out1 := mpiCommRank(call, in0)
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
		out1 := mpiCommRemoteSize(call, in0)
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
		mpiCommSetInfo(call, in0, object.Infos.Find(call.Handle(1)))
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
		mpiCommSetName(call, in0, call.Address(1).Text())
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
		out1 := mpiCommSize(call, in0)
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
	object.Serve("MPI_Comm_split_type", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(4) == 0 {
			return call.Fail(in0, object.Null("newcomm"))
		}
		out4, err := mpiCommSplitType(call, in0, call.Int(1), call.Int(2), object.Infos.Find(call.Handle(3)))
		if err != nil {
			*call.HandleAt(4) = abi.CommNull
			return call.Fail(in0, err)
		}
		if out4 == nil {
			*call.HandleAt(4) = abi.CommNull
		} else {
			*call.HandleAt(4) = out4.Handle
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
		out1 := mpiCommTestInter(call, in0)
		call.Address(1).SetFlag(out1)
		return abi.Success
	})
	object.Serve("MPI_Intercomm_create", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("local_comm", call.Handle(0)))
		}
		if call.Address(5) == 0 {
			return call.Fail(in0, object.Null("newintercomm"))
		}
		out5, err := mpiIntercommCreate(call, in0, call.Int(1), object.Comms.Find(call.Handle(2)), call.Int(3), call.Int(4))
		if err != nil {
			*call.HandleAt(5) = abi.CommNull
			return call.Fail(in0, err)
		}
		if out5 == nil {
			*call.HandleAt(5) = abi.CommNull
		} else {
			*call.HandleAt(5) = out5.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Intercomm_create_from_groups", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Groups.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Groups.Invalid("local_group", call.Handle(0)))
		}
		in2 := object.Groups.Find(call.Handle(2))
		if in2 == nil {
			return call.Fail(nil, object.Groups.Invalid("remote_group", call.Handle(2)))
		}
		if call.Address(4) == 0 {
			return call.Fail(nil, object.Null("stringtag"))
		}
		in6 := object.Errhandlers.Find(call.Handle(6))
		if in6 == nil {
			return call.Fail(nil, object.Errhandlers.Invalid("errhandler", call.Handle(6)))
		}
		if call.Address(7) == 0 {
			return call.Fail(nil, object.Null("newintercomm"))
		}
		out7, err := mpiIntercommCreateFromGroups(call, in0, call.Int(1), in2, call.Int(3), call.Address(4).Text(), object.Infos.Find(call.Handle(5)), in6)
		if err != nil {
			*call.HandleAt(7) = abi.CommNull
			return call.Fail(nil, err)
		}
		if out7 == nil {
			*call.HandleAt(7) = abi.CommNull
		} else {
			*call.HandleAt(7) = out7.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Intercomm_merge", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("intercomm", call.Handle(0)))
		}
		if call.Address(2) == 0 {
			return call.Fail(in0, object.Null("newintracomm"))
		}
		out2, err := mpiIntercommMerge(call, in0, call.Int(1) != 0)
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
		out2 := mpiGroupCompare(call, in0, in1)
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
		out2 := mpiGroupDifference(call, in0, in1)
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
		mpiGroupFree(call, in0)
		*call.HandleAt(0) = abi.GroupNull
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
		out2 := mpiGroupIntersection(call, in0, in1)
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
		out1 := mpiGroupRank(call, in0)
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
		out1 := mpiGroupSize(call, in0)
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
		out2 := mpiGroupUnion(call, in0, in1)
		if out2 == nil {
			*call.HandleAt(2) = abi.GroupNull
		} else {
			*call.HandleAt(2) = out2.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_create_from_group", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Groups.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Groups.Invalid("group", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("stringtag"))
		}
		in3 := object.Errhandlers.Find(call.Handle(3))
		if in3 == nil {
			return call.Fail(nil, object.Errhandlers.Invalid("errhandler", call.Handle(3)))
		}
		if call.Address(4) == 0 {
			return call.Fail(nil, object.Null("newcomm"))
		}
		out4, err := mpiCommCreateFromGroup(call, in0, call.Address(1).Text(), object.Infos.Find(call.Handle(2)), in3)
		if err != nil {
			*call.HandleAt(4) = abi.CommNull
			return call.Fail(nil, err)
		}
		if out4 == nil {
			*call.HandleAt(4) = abi.CommNull
		} else {
			*call.HandleAt(4) = out4.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Comm_disconnect", func(call *object.Call) int {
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
		err := mpiCommDisconnect(call, in0)
		if err != nil {
			return call.Fail(in0, err)
		}
		*call.HandleAt(0) = abi.CommNull
		return abi.Success
	})
	object.Serve("MPI_Comm_get_parent", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("parent"))
		}
		out0 := mpiCommGetParent(call)
		if out0 == nil {
			*call.HandleAt(0) = abi.CommNull
		} else {
			*call.HandleAt(0) = out0.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Cart_coords", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		err := mpiCartCoords(call, in0, call.Int(1), call.Int(2), call.Address(3).Ints(false))
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Cart_create", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm_old", call.Handle(0)))
		}
		if call.Address(5) == 0 {
			return call.Fail(in0, object.Null("comm_cart"))
		}
		out5, err := mpiCartCreate(call, in0, call.Int(1), call.Address(2).Ints(false), call.Address(3).Ints(false), call.Int(4) != 0)
		if err != nil {
			*call.HandleAt(5) = abi.CommNull
			return call.Fail(in0, err)
		}
		if out5 == nil {
			*call.HandleAt(5) = abi.CommNull
		} else {
			*call.HandleAt(5) = out5.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Cart_get", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		err := mpiCartGet(call, in0, call.Int(1), call.Address(2).Ints(false), call.Address(3).Ints(false), call.Address(4).Ints(false))
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Cart_map", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(4) == 0 {
			return call.Fail(in0, object.Null("newrank"))
		}
		out4, err := mpiCartMap(call, in0, call.Int(1), call.Address(2).Ints(false), call.Address(3).Ints(false))
		if err != nil {
			return call.Fail(in0, err)
		}
		call.Address(4).Ints(false).Set(0, out4)
		return abi.Success
	})
	object.Serve("MPI_Cart_rank", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(2) == 0 {
			return call.Fail(in0, object.Null("rank"))
		}
		out2, err := mpiCartRank(call, in0, call.Address(1).Ints(false))
		if err != nil {
			return call.Fail(in0, err)
		}
		call.Address(2).Ints(false).Set(0, out2)
		return abi.Success
	})
	object.Serve("MPI_Cart_shift", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(3) == 0 {
			return call.Fail(in0, object.Null("rank_source"))
		}
		if call.Address(4) == 0 {
			return call.Fail(in0, object.Null("rank_dest"))
		}
		out3, out4, err := mpiCartShift(call, in0, call.Int(1), call.Int(2))
		if err != nil {
			return call.Fail(in0, err)
		}
		call.Address(3).Ints(false).Set(0, out3)
		call.Address(4).Ints(false).Set(0, out4)
		return abi.Success
	})
	object.Serve("MPI_Cart_sub", func(call *object.Call) int {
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
		out2, err := mpiCartSub(call, in0, call.Address(1).Ints(false))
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
	object.Serve("MPI_Cartdim_get", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("ndims"))
		}
		out1, err := mpiCartdimGet(call, in0)
		if err != nil {
			return call.Fail(in0, err)
		}
		call.Address(1).Ints(false).Set(0, out1)
		return abi.Success
	})
	object.Serve("MPI_Dims_create", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		err := mpiDimsCreate(call, call.Int(0), call.Int(1), call.Address(2).Ints(false))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Dist_graph_create", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm_old", call.Handle(0)))
		}
		if call.Address(8) == 0 {
			return call.Fail(in0, object.Null("comm_dist_graph"))
		}
		out8, err := mpiDistGraphCreate(call, in0, call.Int(1), call.Address(2).Ints(false), call.Address(3).Ints(false), call.Address(4).Ints(false), call.Address(5).Ints(false), object.Infos.Find(call.Handle(6)), call.Int(7) != 0)
		if err != nil {
			*call.HandleAt(8) = abi.CommNull
			return call.Fail(in0, err)
		}
		if out8 == nil {
			*call.HandleAt(8) = abi.CommNull
		} else {
			*call.HandleAt(8) = out8.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Dist_graph_create_adjacent", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm_old", call.Handle(0)))
		}
		if call.Address(9) == 0 {
			return call.Fail(in0, object.Null("comm_dist_graph"))
		}
		out9, err := mpiDistGraphCreateAdjacent(call, in0, call.Int(1), call.Address(2).Ints(false), call.Address(3).Ints(false), call.Int(4), call.Address(5).Ints(false), call.Address(6).Ints(false), object.Infos.Find(call.Handle(7)), call.Int(8) != 0)
		if err != nil {
			*call.HandleAt(9) = abi.CommNull
			return call.Fail(in0, err)
		}
		if out9 == nil {
			*call.HandleAt(9) = abi.CommNull
		} else {
			*call.HandleAt(9) = out9.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Dist_graph_neighbors", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		err := mpiDistGraphNeighbors(call, in0, call.Int(1), call.Address(2).Ints(false), call.Address(3).Ints(false), call.Int(4), call.Address(5).Ints(false), call.Address(6).Ints(false))
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Dist_graph_neighbors_count", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("indegree"))
		}
		if call.Address(2) == 0 {
			return call.Fail(in0, object.Null("outdegree"))
		}
		if call.Address(3) == 0 {
			return call.Fail(in0, object.Null("weighted"))
		}
		out1, out2, out3, err := mpiDistGraphNeighborsCount(call, in0)
		if err != nil {
			return call.Fail(in0, err)
		}
		call.Address(1).Ints(false).Set(0, out1)
		call.Address(2).Ints(false).Set(0, out2)
		call.Address(3).SetFlag(out3)
		return abi.Success
	})
	object.Serve("MPI_Get_hw_resource_info", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("hw_info"))
		}
		out0 := mpiGetHwResourceInfo(call)
		if out0 == nil {
			*call.HandleAt(0) = abi.InfoNull
		} else {
			*call.HandleAt(0) = out0.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Graph_create", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm_old", call.Handle(0)))
		}
		if call.Address(5) == 0 {
			return call.Fail(in0, object.Null("comm_graph"))
		}
		out5, err := mpiGraphCreate(call, in0, call.Int(1), call.Address(2).Ints(false), call.Address(3).Ints(false), call.Int(4) != 0)
		if err != nil {
			*call.HandleAt(5) = abi.CommNull
			return call.Fail(in0, err)
		}
		if out5 == nil {
			*call.HandleAt(5) = abi.CommNull
		} else {
			*call.HandleAt(5) = out5.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Graph_get", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		err := mpiGraphGet(call, in0, call.Int(1), call.Int(2), call.Address(3).Ints(false), call.Address(4).Ints(false))
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Graph_map", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(4) == 0 {
			return call.Fail(in0, object.Null("newrank"))
		}
		out4, err := mpiGraphMap(call, in0, call.Int(1), call.Address(2).Ints(false), call.Address(3).Ints(false))
		if err != nil {
			return call.Fail(in0, err)
		}
		call.Address(4).Ints(false).Set(0, out4)
		return abi.Success
	})
	object.Serve("MPI_Graph_neighbors", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		err := mpiGraphNeighbors(call, in0, call.Int(1), call.Int(2), call.Address(3).Ints(false))
		if err != nil {
			return call.Fail(in0, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Graph_neighbors_count", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(2) == 0 {
			return call.Fail(in0, object.Null("nneighbors"))
		}
		out2, err := mpiGraphNeighborsCount(call, in0, call.Int(1))
		if err != nil {
			return call.Fail(in0, err)
		}
		call.Address(2).Ints(false).Set(0, out2)
		return abi.Success
	})
	object.Serve("MPI_Graphdims_get", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("nnodes"))
		}
		if call.Address(2) == 0 {
			return call.Fail(in0, object.Null("nedges"))
		}
		out1, out2, err := mpiGraphdimsGet(call, in0)
		if err != nil {
			return call.Fail(in0, err)
		}
		call.Address(1).Ints(false).Set(0, out1)
		call.Address(2).Ints(false).Set(0, out2)
		return abi.Success
	})
	object.Serve("MPI_Ineighbor_allgather", func(call *object.Call) int {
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
		out7, err := mpiIneighborAllgather(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Int(4), object.Datatypes.Find(call.Handle(5)), in6)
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
	object.Serve("MPI_Ineighbor_allgatherv", func(call *object.Call) int {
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
		out8, err := mpiIneighborAllgatherv(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Address(4).Ints(call.Large()), call.Address(5).Ints(call.Large()), object.Datatypes.Find(call.Handle(6)), in7)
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
	object.Serve("MPI_Ineighbor_alltoall", func(call *object.Call) int {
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
		out7, err := mpiIneighborAlltoall(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Int(4), object.Datatypes.Find(call.Handle(5)), in6)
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
	object.Serve("MPI_Ineighbor_alltoallv", func(call *object.Call) int {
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
		out9, err := mpiIneighborAlltoallv(call, call.Address(0), call.Address(1).Ints(call.Large()), call.Address(2).Ints(call.Large()), object.Datatypes.Find(call.Handle(3)), call.Address(4), call.Address(5).Ints(call.Large()), call.Address(6).Ints(call.Large()), object.Datatypes.Find(call.Handle(7)), in8)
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
	object.Serve("MPI_Ineighbor_alltoallw", func(call *object.Call) int {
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
		out9, err := mpiIneighborAlltoallw(call, call.Address(0), call.Address(1).Ints(call.Large()), call.Address(2).Ints(true), call.Handles(3), call.Address(4), call.Address(5).Ints(call.Large()), call.Address(6).Ints(true), call.Handles(7), in8)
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
	object.Serve("MPI_Neighbor_allgather", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in6 := object.Comms.Find(call.Handle(6))
		if in6 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(6)))
		}
		err := mpiNeighborAllgather(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Int(4), object.Datatypes.Find(call.Handle(5)), in6)
		if err != nil {
			return call.Fail(in6, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Neighbor_allgather_init", func(call *object.Call) int {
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
		out8, err := mpiNeighborAllgatherInit(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Int(4), object.Datatypes.Find(call.Handle(5)), in6, object.Infos.Find(call.Handle(7)))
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
	object.Serve("MPI_Neighbor_allgatherv", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in7 := object.Comms.Find(call.Handle(7))
		if in7 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(7)))
		}
		err := mpiNeighborAllgatherv(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Address(4).Ints(call.Large()), call.Address(5).Ints(call.Large()), object.Datatypes.Find(call.Handle(6)), in7)
		if err != nil {
			return call.Fail(in7, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Neighbor_allgatherv_init", func(call *object.Call) int {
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
		out9, err := mpiNeighborAllgathervInit(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Address(4).Ints(call.Large()), call.Address(5).Ints(call.Large()), object.Datatypes.Find(call.Handle(6)), in7, object.Infos.Find(call.Handle(8)))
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
	object.Serve("MPI_Neighbor_alltoall", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in6 := object.Comms.Find(call.Handle(6))
		if in6 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(6)))
		}
		err := mpiNeighborAlltoall(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Int(4), object.Datatypes.Find(call.Handle(5)), in6)
		if err != nil {
			return call.Fail(in6, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Neighbor_alltoall_init", func(call *object.Call) int {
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
		out8, err := mpiNeighborAlltoallInit(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Int(4), object.Datatypes.Find(call.Handle(5)), in6, object.Infos.Find(call.Handle(7)))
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
	object.Serve("MPI_Neighbor_alltoallv", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in8 := object.Comms.Find(call.Handle(8))
		if in8 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(8)))
		}
		err := mpiNeighborAlltoallv(call, call.Address(0), call.Address(1).Ints(call.Large()), call.Address(2).Ints(call.Large()), object.Datatypes.Find(call.Handle(3)), call.Address(4), call.Address(5).Ints(call.Large()), call.Address(6).Ints(call.Large()), object.Datatypes.Find(call.Handle(7)), in8)
		if err != nil {
			return call.Fail(in8, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Neighbor_alltoallv_init", func(call *object.Call) int {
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
		out10, err := mpiNeighborAlltoallvInit(call, call.Address(0), call.Address(1).Ints(call.Large()), call.Address(2).Ints(call.Large()), object.Datatypes.Find(call.Handle(3)), call.Address(4), call.Address(5).Ints(call.Large()), call.Address(6).Ints(call.Large()), object.Datatypes.Find(call.Handle(7)), in8, object.Infos.Find(call.Handle(9)))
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
	object.Serve("MPI_Neighbor_alltoallw", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in8 := object.Comms.Find(call.Handle(8))
		if in8 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(8)))
		}
		err := mpiNeighborAlltoallw(call, call.Address(0), call.Address(1).Ints(call.Large()), call.Address(2).Ints(true), call.Handles(3), call.Address(4), call.Address(5).Ints(call.Large()), call.Address(6).Ints(true), call.Handles(7), in8)
		if err != nil {
			return call.Fail(in8, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Neighbor_alltoallw_init", func(call *object.Call) int {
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
		out10, err := mpiNeighborAlltoallwInit(call, call.Address(0), call.Address(1).Ints(call.Large()), call.Address(2).Ints(true), call.Handles(3), call.Address(4), call.Address(5).Ints(call.Large()), call.Address(6).Ints(true), call.Handles(7), in8, object.Infos.Find(call.Handle(9)))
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
	object.Serve("MPI_Topo_test", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Comms.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(in0, object.Null("status"))
		}
		out1 := mpiTopoTest(call, in0)
		call.Address(1).Ints(false).Set(0, out1)
		return abi.Success
	})
}
