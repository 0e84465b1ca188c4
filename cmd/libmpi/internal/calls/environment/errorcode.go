package environment

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func noSuchCode(code int) error {
	return object.Errorf(abi.ErrArg, "errorcode (%d) was neither returned by a call nor added by the program", code)
}

func mpiErrorClass(_ *object.Call, code int) (int, error) {
	class, valid := object.CodeClass(code)
	if !valid {
		return 0, noSuchCode(code)
	}
	return class, nil
}

func mpiErrorString(_ *object.Call, code int, to abi.Address) int {
	text, valid := object.CodeText(code)
	if !valid { // a program that reports an error is not helped by another
		text = noSuchCode(code).Error()
	}
	return to.SetText(text, abi.MaxErrorString)
}

func mpiAddErrorClass(*object.Call) int { return object.AddedCodes.AddClass() }

func mpiAddErrorCode(_ *object.Call, class int) (int, error) { return object.AddedCodes.AddCode(class) }

func mpiAddErrorString(_ *object.Call, code int, text string) error {
	if len(text) >= abi.MaxErrorString {
		return object.Errorf(abi.ErrArg, "string has %d characters, and must have fewer than MPI_MAX_ERROR_STRING", len(text))
	}
	return object.AddedCodes.SetText(code, text)
}

func mpiRemoveErrorClass(_ *object.Call, class int) error {
	return object.AddedCodes.Remove(class, true)
}

func mpiRemoveErrorCode(_ *object.Call, code int) error { return object.AddedCodes.Remove(code, false) }

func mpiRemoveErrorString(_ *object.Call, code int) error { return object.AddedCodes.RemoveText(code) }
