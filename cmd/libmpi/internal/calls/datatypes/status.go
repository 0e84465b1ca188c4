package datatypes

import (
	"math"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func mpiGetCount(_ *object.Call, status *abi.Status, t *object.Datatype) int {
	switch bytes := status.Bytes(); {
	case bytes == 0:
		return 0
	case t.Size == 0 || bytes%t.Size != 0:
		return abi.Undefined
	default:
		return bytes / t.Size
	}
}

func mpiGetElements(_ *object.Call, status *abi.Status, t *object.Datatype) int {
	values, whole := t.Signature.Values(status.Bytes())
	if !whole || t.Size == 0 && values > 0 {
		return abi.Undefined
	}
	return values
}

func mpiGetElementsX(call *object.Call, status *abi.Status, t *object.Datatype) int {
	return mpiGetElements(call, status, t)
}

// mpiStatusSetElements counts whole elements of a derived type, as MPICH does.
func mpiStatusSetElements(_ *object.Call, status *abi.Status, t *object.Datatype, count int) error {
	if err := checkCount("count", count); err != nil {
		return err
	}
	if t.Size > 0 && count > math.MaxInt/t.Size {
		return object.Errorf(abi.ErrCount, "count is %d, but a status holds less than 2^63 bytes", count)
	}
	status.SetBytes(count * t.Size)
	return nil
}

func mpiStatusSetElementsX(call *object.Call, status *abi.Status, t *object.Datatype, count int) error {
	return mpiStatusSetElements(call, status, t, count)
}
