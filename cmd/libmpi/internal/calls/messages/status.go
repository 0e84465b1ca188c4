package messages

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func mpiTestCancelled(_ *object.Call, status *abi.Status) (bool, error) {
	return status.Cancelled(), nil
}

func mpiStatusSetCancelled(_ *object.Call, status *abi.Status, flag bool) error {
	status.SetCancelled(flag)
	return nil
}

func mpiStatusGetError(_ *object.Call, status *abi.Status) (int, error) {
	return int(status.Error), nil
}

func mpiStatusSetError(_ *object.Call, status *abi.Status, code int) error {
	status.Error = int32(code)
	return nil
}

func mpiStatusGetSource(_ *object.Call, status *abi.Status) (int, error) {
	return int(status.Source), nil
}

func mpiStatusSetSource(_ *object.Call, status *abi.Status, source int) error {
	status.Source = int32(source)
	return nil
}

func mpiStatusGetTag(_ *object.Call, status *abi.Status) (int, error) {
	return int(status.Tag), nil
}

func mpiStatusSetTag(_ *object.Call, status *abi.Status, tag int) error {
	status.Tag = int32(tag)
	return nil
}
