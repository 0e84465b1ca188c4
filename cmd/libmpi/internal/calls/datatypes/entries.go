// Code generated from the table of MPI. DO NOT EDIT.

package datatypes

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func init() {
	object.Serve("MPI_Get_count", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Status(0) == nil {
			return call.Fail(nil, object.Null("status"))
		}
		in1 := object.Datatypes.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", call.Handle(1)))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("count"))
		}
		out2 := mpiGetCount(call, call.Status(0), in1)
		call.Address(2).Ints(call.Large()).Set(0, out2)
		return abi.Success
	})
	object.Serve("MPI_Get_elements", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Status(0) == nil {
			return call.Fail(nil, object.Null("status"))
		}
		in1 := object.Datatypes.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", call.Handle(1)))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("count"))
		}
		out2 := mpiGetElements(call, call.Status(0), in1)
		call.Address(2).Ints(call.Large()).Set(0, out2)
		return abi.Success
	})
	object.Serve("MPI_Get_elements_x", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Status(0) == nil {
			return call.Fail(nil, object.Null("status"))
		}
		in1 := object.Datatypes.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", call.Handle(1)))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("count"))
		}
		out2 := mpiGetElementsX(call, call.Status(0), in1)
		call.Address(2).Ints(true).Set(0, out2)
		return abi.Success
	})
	object.Serve("MPI_Pack", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in6 := object.Comms.Find(call.Handle(6))
		if in6 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(6)))
		}
		if call.Address(5) == 0 {
			return call.Fail(in6, object.Null("position"))
		}
		out5, err := mpiPack(call, call.Address(0), call.Int(1), object.Datatypes.Find(call.Handle(2)), call.Address(3), call.Int(4), call.Address(5).Ints(call.Large()).At(0), in6)
		if err != nil {
			return call.Fail(in6, err)
		}
		call.Address(5).Ints(call.Large()).Set(0, out5)
		return abi.Success
	})
	object.Serve("MPI_Pack_external", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("datarep"))
		}
		if call.Address(6) == 0 {
			return call.Fail(nil, object.Null("position"))
		}
		out6, err := mpiPackExternal(call, call.Address(0).Text(), call.Address(1), call.Int(2), object.Datatypes.Find(call.Handle(3)), call.Address(4), call.Int(5), call.Address(6).Ints(true).At(0))
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(6).Ints(true).Set(0, out6)
		return abi.Success
	})
	object.Serve("MPI_Pack_external_size", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("datarep"))
		}
		in2 := object.Datatypes.Find(call.Handle(2))
		if in2 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", call.Handle(2)))
		}
		if call.Address(3) == 0 {
			return call.Fail(nil, object.Null("size"))
		}
		out3, err := mpiPackExternalSize(call, call.Address(0).Text(), call.Int(1), in2)
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(3).Ints(true).Set(0, out3)
		return abi.Success
	})
	object.Serve("MPI_Pack_size", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in2 := object.Comms.Find(call.Handle(2))
		if in2 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(2)))
		}
		in1 := object.Datatypes.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(in2, object.Datatypes.Invalid("datatype", call.Handle(1)))
		}
		if call.Address(3) == 0 {
			return call.Fail(in2, object.Null("size"))
		}
		out3, err := mpiPackSize(call, call.Int(0), in1, in2)
		if err != nil {
			return call.Fail(in2, err)
		}
		call.Address(3).Ints(call.Large()).Set(0, out3)
		return abi.Success
	})
	object.Serve("MPI_Status_set_elements", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Status(0) == nil {
			return call.Fail(nil, object.Null("status"))
		}
		in1 := object.Datatypes.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", call.Handle(1)))
		}
		err := mpiStatusSetElements(call, call.Status(0), in1, call.Int(2))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Status_set_elements_x", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Status(0) == nil {
			return call.Fail(nil, object.Null("status"))
		}
		in1 := object.Datatypes.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", call.Handle(1)))
		}
		err := mpiStatusSetElementsX(call, call.Status(0), in1, call.Int(2))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Type_commit", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("datatype"))
		}
		in0 := object.Datatypes.Find(*call.HandleAt(0))
		if in0 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", *call.HandleAt(0)))
		}
		out0 := mpiTypeCommit(call, in0)
		if out0 == nil {
			*call.HandleAt(0) = abi.DatatypeNull
		} else {
			*call.HandleAt(0) = out0.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Type_contiguous", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in1 := object.Datatypes.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("oldtype", call.Handle(1)))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("newtype"))
		}
		out2, err := mpiTypeContiguous(call, call.Int(0), in1)
		if err != nil {
			*call.HandleAt(2) = abi.DatatypeNull
			return call.Fail(nil, err)
		}
		if out2 == nil {
			*call.HandleAt(2) = abi.DatatypeNull
		} else {
			*call.HandleAt(2) = out2.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Type_create_darray", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in8 := object.Datatypes.Find(call.Handle(8))
		if in8 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("oldtype", call.Handle(8)))
		}
		if call.Address(9) == 0 {
			return call.Fail(nil, object.Null("newtype"))
		}
		out9, err := mpiTypeCreateDarray(call, call.Int(0), call.Int(1), call.Int(2), call.Address(3).Ints(call.Large()), call.Address(4).Ints(false), call.Address(5).Ints(false), call.Address(6).Ints(false), call.Int(7), in8)
		if err != nil {
			*call.HandleAt(9) = abi.DatatypeNull
			return call.Fail(nil, err)
		}
		if out9 == nil {
			*call.HandleAt(9) = abi.DatatypeNull
		} else {
			*call.HandleAt(9) = out9.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Type_create_f90_complex", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("newtype"))
		}
		out2, err := mpiTypeCreateF90Complex(call, call.Int(0), call.Int(1))
		if err != nil {
			*call.HandleAt(2) = abi.DatatypeNull
			return call.Fail(nil, err)
		}
		if out2 == nil {
			*call.HandleAt(2) = abi.DatatypeNull
		} else {
			*call.HandleAt(2) = out2.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Type_create_f90_integer", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("newtype"))
		}
		out1, err := mpiTypeCreateF90Integer(call, call.Int(0))
		if err != nil {
			*call.HandleAt(1) = abi.DatatypeNull
			return call.Fail(nil, err)
		}
		if out1 == nil {
			*call.HandleAt(1) = abi.DatatypeNull
		} else {
			*call.HandleAt(1) = out1.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Type_create_f90_real", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("newtype"))
		}
		out2, err := mpiTypeCreateF90Real(call, call.Int(0), call.Int(1))
		if err != nil {
			*call.HandleAt(2) = abi.DatatypeNull
			return call.Fail(nil, err)
		}
		if out2 == nil {
			*call.HandleAt(2) = abi.DatatypeNull
		} else {
			*call.HandleAt(2) = out2.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Type_create_hindexed", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in3 := object.Datatypes.Find(call.Handle(3))
		if in3 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("oldtype", call.Handle(3)))
		}
		if call.Address(4) == 0 {
			return call.Fail(nil, object.Null("newtype"))
		}
		out4, err := mpiTypeCreateHindexed(call, call.Int(0), call.Address(1).Ints(call.Large()), call.Address(2).Ints(true), in3)
		if err != nil {
			*call.HandleAt(4) = abi.DatatypeNull
			return call.Fail(nil, err)
		}
		if out4 == nil {
			*call.HandleAt(4) = abi.DatatypeNull
		} else {
			*call.HandleAt(4) = out4.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Type_create_hindexed_block", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in3 := object.Datatypes.Find(call.Handle(3))
		if in3 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("oldtype", call.Handle(3)))
		}
		if call.Address(4) == 0 {
			return call.Fail(nil, object.Null("newtype"))
		}
		out4, err := mpiTypeCreateHindexedBlock(call, call.Int(0), call.Int(1), call.Address(2).Ints(true), in3)
		if err != nil {
			*call.HandleAt(4) = abi.DatatypeNull
			return call.Fail(nil, err)
		}
		if out4 == nil {
			*call.HandleAt(4) = abi.DatatypeNull
		} else {
			*call.HandleAt(4) = out4.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Type_create_hvector", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in3 := object.Datatypes.Find(call.Handle(3))
		if in3 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("oldtype", call.Handle(3)))
		}
		if call.Address(4) == 0 {
			return call.Fail(nil, object.Null("newtype"))
		}
		out4, err := mpiTypeCreateHvector(call, call.Int(0), call.Int(1), call.Int(2), in3)
		if err != nil {
			*call.HandleAt(4) = abi.DatatypeNull
			return call.Fail(nil, err)
		}
		if out4 == nil {
			*call.HandleAt(4) = abi.DatatypeNull
		} else {
			*call.HandleAt(4) = out4.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Type_create_indexed_block", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in3 := object.Datatypes.Find(call.Handle(3))
		if in3 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("oldtype", call.Handle(3)))
		}
		if call.Address(4) == 0 {
			return call.Fail(nil, object.Null("newtype"))
		}
		out4, err := mpiTypeCreateIndexedBlock(call, call.Int(0), call.Int(1), call.Address(2).Ints(call.Large()), in3)
		if err != nil {
			*call.HandleAt(4) = abi.DatatypeNull
			return call.Fail(nil, err)
		}
		if out4 == nil {
			*call.HandleAt(4) = abi.DatatypeNull
		} else {
			*call.HandleAt(4) = out4.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Type_create_resized", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Datatypes.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("oldtype", call.Handle(0)))
		}
		if call.Address(3) == 0 {
			return call.Fail(nil, object.Null("newtype"))
		}
		out3, err := mpiTypeCreateResized(call, in0, call.Int(1), call.Int(2))
		if err != nil {
			*call.HandleAt(3) = abi.DatatypeNull
			return call.Fail(nil, err)
		}
		if out3 == nil {
			*call.HandleAt(3) = abi.DatatypeNull
		} else {
			*call.HandleAt(3) = out3.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Type_create_struct", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(4) == 0 {
			return call.Fail(nil, object.Null("newtype"))
		}
		out4, err := mpiTypeCreateStruct(call, call.Int(0), call.Address(1).Ints(call.Large()), call.Address(2).Ints(true), call.Handles(3))
		if err != nil {
			*call.HandleAt(4) = abi.DatatypeNull
			return call.Fail(nil, err)
		}
		if out4 == nil {
			*call.HandleAt(4) = abi.DatatypeNull
		} else {
			*call.HandleAt(4) = out4.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Type_create_subarray", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in5 := object.Datatypes.Find(call.Handle(5))
		if in5 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("oldtype", call.Handle(5)))
		}
		if call.Address(6) == 0 {
			return call.Fail(nil, object.Null("newtype"))
		}
		out6, err := mpiTypeCreateSubarray(call, call.Int(0), call.Address(1).Ints(call.Large()), call.Address(2).Ints(call.Large()), call.Address(3).Ints(call.Large()), call.Int(4), in5)
		if err != nil {
			*call.HandleAt(6) = abi.DatatypeNull
			return call.Fail(nil, err)
		}
		if out6 == nil {
			*call.HandleAt(6) = abi.DatatypeNull
		} else {
			*call.HandleAt(6) = out6.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Type_dup", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Datatypes.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("oldtype", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("newtype"))
		}
		out1, err := mpiTypeDup(call, in0)
		if err != nil {
			*call.HandleAt(1) = abi.DatatypeNull
			return call.Fail(nil, err)
		}
		if out1 == nil {
			*call.HandleAt(1) = abi.DatatypeNull
		} else {
			*call.HandleAt(1) = out1.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Type_extent", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Datatypes.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("extent"))
		}
		out1 := mpiTypeExtent(call, in0)
		call.Address(1).Ints(true).Set(0, out1)
		return abi.Success
	})
	object.Serve("MPI_Type_free", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("datatype"))
		}
		in0 := object.Datatypes.Find(*call.HandleAt(0))
		if in0 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", *call.HandleAt(0)))
		}
		err := mpiTypeFree(call, in0)
		if err != nil {
			return call.Fail(nil, err)
		}
		*call.HandleAt(0) = abi.DatatypeNull
		return abi.Success
	})
	object.Serve("MPI_Type_get_contents", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Datatypes.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", call.Handle(0)))
		}
		err := mpiTypeGetContents(call, in0, call.Int(1), call.Int(2), call.Int(3), call.Int(4), call.Address(5).Ints(false), call.Address(6).Ints(true), call.Address(7).Ints(true), call.Handles(8))
		if err != nil {
			return call.Fail(nil, err)
		}
		return abi.Success
	})
	object.Serve("MPI_Type_get_envelope", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Datatypes.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("num_integers"))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("num_addresses"))
		}
		if call.Large() && call.Address(3) == 0 {
			return call.Fail(nil, object.Null("num_large_counts"))
		}
		if call.Address(4) == 0 {
			return call.Fail(nil, object.Null("num_datatypes"))
		}
		if call.Address(5) == 0 {
			return call.Fail(nil, object.Null("combiner"))
		}
		out1, out2, out3, out4, out5, err := mpiTypeGetEnvelope(call, in0)
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(1).Ints(call.Large()).Set(0, out1)
		call.Address(2).Ints(call.Large()).Set(0, out2)
		if call.Large() {
			call.Address(3).Ints(call.Large()).Set(0, out3)
		}
		call.Address(4).Ints(call.Large()).Set(0, out4)
		call.Address(5).Ints(false).Set(0, out5)
		return abi.Success
	})
	object.Serve("MPI_Type_get_extent", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Datatypes.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("lb"))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("extent"))
		}
		out1, out2 := mpiTypeGetExtent(call, in0)
		call.Address(1).Ints(true).Set(0, out1)
		call.Address(2).Ints(true).Set(0, out2)
		return abi.Success
	})
	object.Serve("MPI_Type_get_extent_x", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Datatypes.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("lb"))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("extent"))
		}
		out1, out2 := mpiTypeGetExtentX(call, in0)
		call.Address(1).Ints(true).Set(0, out1)
		call.Address(2).Ints(true).Set(0, out2)
		return abi.Success
	})
	object.Serve("MPI_Type_get_name", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("type_name"))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("resultlen"))
		}
		out2, err := mpiTypeGetName(call, object.Datatypes.Find(call.Handle(0)), call.Address(1))
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(2).Ints(false).Set(0, out2)
		return abi.Success
	})
	object.Serve("MPI_Type_get_true_extent", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Datatypes.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("true_lb"))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("true_extent"))
		}
		out1, out2 := mpiTypeGetTrueExtent(call, in0)
		call.Address(1).Ints(true).Set(0, out1)
		call.Address(2).Ints(true).Set(0, out2)
		return abi.Success
	})
	object.Serve("MPI_Type_get_true_extent_x", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Datatypes.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("true_lb"))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("true_extent"))
		}
		out1, out2 := mpiTypeGetTrueExtentX(call, in0)
		call.Address(1).Ints(true).Set(0, out1)
		call.Address(2).Ints(true).Set(0, out2)
		return abi.Success
	})
	object.Serve("MPI_Type_get_value_index", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Datatypes.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("value_type", call.Handle(0)))
		}
		in1 := object.Datatypes.Find(call.Handle(1))
		if in1 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("index_type", call.Handle(1)))
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("pair_type"))
		}
		out2 := mpiTypeGetValueIndex(call, in0, in1)
		if out2 == nil {
			*call.HandleAt(2) = abi.DatatypeNull
		} else {
			*call.HandleAt(2) = out2.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Type_hindexed", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in3 := object.Datatypes.Find(call.Handle(3))
		if in3 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("oldtype", call.Handle(3)))
		}
		if call.Address(4) == 0 {
			return call.Fail(nil, object.Null("newtype"))
		}
		out4, err := mpiTypeHindexed(call, call.Int(0), call.Address(1).Ints(false), call.Address(2).Ints(true), in3)
		if err != nil {
			*call.HandleAt(4) = abi.DatatypeNull
			return call.Fail(nil, err)
		}
		if out4 == nil {
			*call.HandleAt(4) = abi.DatatypeNull
		} else {
			*call.HandleAt(4) = out4.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Type_hvector", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in3 := object.Datatypes.Find(call.Handle(3))
		if in3 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("oldtype", call.Handle(3)))
		}
		if call.Address(4) == 0 {
			return call.Fail(nil, object.Null("newtype"))
		}
		out4, err := mpiTypeHvector(call, call.Int(0), call.Int(1), call.Int(2), in3)
		if err != nil {
			*call.HandleAt(4) = abi.DatatypeNull
			return call.Fail(nil, err)
		}
		if out4 == nil {
			*call.HandleAt(4) = abi.DatatypeNull
		} else {
			*call.HandleAt(4) = out4.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Type_indexed", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in3 := object.Datatypes.Find(call.Handle(3))
		if in3 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("oldtype", call.Handle(3)))
		}
		if call.Address(4) == 0 {
			return call.Fail(nil, object.Null("newtype"))
		}
		out4, err := mpiTypeIndexed(call, call.Int(0), call.Address(1).Ints(call.Large()), call.Address(2).Ints(call.Large()), in3)
		if err != nil {
			*call.HandleAt(4) = abi.DatatypeNull
			return call.Fail(nil, err)
		}
		if out4 == nil {
			*call.HandleAt(4) = abi.DatatypeNull
		} else {
			*call.HandleAt(4) = out4.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Type_lb", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Datatypes.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("displacement"))
		}
		out1 := mpiTypeLb(call, in0)
		call.Address(1).Ints(true).Set(0, out1)
		return abi.Success
	})
	object.Serve("MPI_Type_match_size", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(2) == 0 {
			return call.Fail(nil, object.Null("datatype"))
		}
		out2, err := mpiTypeMatchSize(call, call.Int(0), call.Int(1))
		if err != nil {
			*call.HandleAt(2) = abi.DatatypeNull
			return call.Fail(nil, err)
		}
		if out2 == nil {
			*call.HandleAt(2) = abi.DatatypeNull
		} else {
			*call.HandleAt(2) = out2.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Type_set_name", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Datatypes.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("type_name"))
		}
		mpiTypeSetName(call, in0, call.Address(1).Text())
		return abi.Success
	})
	object.Serve("MPI_Type_size", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Datatypes.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("size"))
		}
		out1 := mpiTypeSize(call, in0)
		call.Address(1).Ints(call.Large()).Set(0, out1)
		return abi.Success
	})
	object.Serve("MPI_Type_size_x", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Datatypes.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("size"))
		}
		out1 := mpiTypeSizeX(call, in0)
		call.Address(1).Ints(true).Set(0, out1)
		return abi.Success
	})
	object.Serve("MPI_Type_struct", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(4) == 0 {
			return call.Fail(nil, object.Null("newtype"))
		}
		out4, err := mpiTypeStruct(call, call.Int(0), call.Address(1).Ints(false), call.Address(2).Ints(true), call.Handles(3))
		if err != nil {
			*call.HandleAt(4) = abi.DatatypeNull
			return call.Fail(nil, err)
		}
		if out4 == nil {
			*call.HandleAt(4) = abi.DatatypeNull
		} else {
			*call.HandleAt(4) = out4.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Type_ub", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in0 := object.Datatypes.Find(call.Handle(0))
		if in0 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("datatype", call.Handle(0)))
		}
		if call.Address(1) == 0 {
			return call.Fail(nil, object.Null("displacement"))
		}
		out1 := mpiTypeUb(call, in0)
		call.Address(1).Ints(true).Set(0, out1)
		return abi.Success
	})
	object.Serve("MPI_Type_vector", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in3 := object.Datatypes.Find(call.Handle(3))
		if in3 == nil {
			return call.Fail(nil, object.Datatypes.Invalid("oldtype", call.Handle(3)))
		}
		if call.Address(4) == 0 {
			return call.Fail(nil, object.Null("newtype"))
		}
		out4, err := mpiTypeVector(call, call.Int(0), call.Int(1), call.Int(2), in3)
		if err != nil {
			*call.HandleAt(4) = abi.DatatypeNull
			return call.Fail(nil, err)
		}
		if out4 == nil {
			*call.HandleAt(4) = abi.DatatypeNull
		} else {
			*call.HandleAt(4) = out4.Handle
		}
		return abi.Success
	})
	object.Serve("MPI_Unpack", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		in6 := object.Comms.Find(call.Handle(6))
		if in6 == nil {
			return call.Fail(nil, object.Comms.Invalid("comm", call.Handle(6)))
		}
		if call.Address(2) == 0 {
			return call.Fail(in6, object.Null("position"))
		}
		out2, err := mpiUnpack(call, call.Address(0), call.Int(1), call.Address(2).Ints(call.Large()).At(0), call.Address(3), call.Int(4), object.Datatypes.Find(call.Handle(5)), in6)
		if err != nil {
			return call.Fail(in6, err)
		}
		call.Address(2).Ints(call.Large()).Set(0, out2)
		return abi.Success
	})
	object.Serve("MPI_Unpack_external", func(call *object.Call) int {
		if !object.Running() {
			return call.Fail(nil, object.NotRunning())
		}
		if call.Address(0) == 0 {
			return call.Fail(nil, object.Null("datarep"))
		}
		if call.Address(3) == 0 {
			return call.Fail(nil, object.Null("position"))
		}
		out3, err := mpiUnpackExternal(call, call.Address(0).Text(), call.Address(1), call.Int(2), call.Address(3).Ints(true).At(0), call.Address(4), call.Int(5), object.Datatypes.Find(call.Handle(6)))
		if err != nil {
			return call.Fail(nil, err)
		}
		call.Address(3).Ints(true).Set(0, out3)
		return abi.Success
	})
}
