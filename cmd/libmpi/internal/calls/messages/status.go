package messages

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func mpiTestCancelled(_ *object.Call, status *abi.Status) bool {
	return status.Cancelled()
}

func mpiStatusSetCancelled(_ *object.Call, status *abi.Status, flag bool) {
	status.SetCancelled(flag)
}

func mpiStatusGetError(_ *object.Call, status *abi.Status) int {
	return int(status.Error)
}

func mpiStatusSetError(_ *object.Call, status *abi.Status, code int) {
	status.Error = int32(code)
}

func mpiStatusGetSource(_ *object.Call, status *abi.Status) int {
	return int(status.Source)
}

func mpiStatusSetSource(_ *object.Call, status *abi.Status, source int) {
	status.Source = int32(source)
}

func mpiStatusGetTag(_ *object.Call, status *abi.Status) int {
	return int(status.Tag)
}

func mpiStatusSetTag(_ *object.Call, status *abi.Status, tag int) {
	status.Tag = int32(tag)
}
