package environment

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

func mpiInit(call *object.Call, _ abi.Ints, _ abi.Address) error {
	job, err := ranks.Join(call.Context(), nil)
	if err != nil {
		return err
	}
	if err := object.OpenComms(call.Context(), job); err != nil {
		return err
	}
	object.Phase.Store(object.Initialized)
	return nil
}

func mpiInitThread(call *object.Call, argc abi.Ints, argv abi.Address, required int) (provided int, err error) {
	return required, mpiInit(call, argc, argv)
}

func mpiFinalize(call *object.Call) error {
	object.Phase.Store(object.Finalized)
	return object.CloseComms(call.Context())
}
