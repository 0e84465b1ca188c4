package onesided

import (
	"context"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/window"
)

// isComparable reports whether a predefined datatype is an integer, a logical or a byte.
func isComparable(datatype *object.Datatype) bool {
	for _, op := range [...]abi.Handle{abi.OpBand, abi.OpLand} {
		if _, err := object.Ops.Find(op).On(datatype); err == nil {
			return true
		}
	}
	return false
}

func mpiCompareAndSwap(call *object.Call, origin, compare, result abi.Address, datatype *object.Datatype, rank, disp int, win *object.Win) error {
	w := stateOf(win)
	if err := checkPredefined(datatype); err != nil {
		return err
	}
	if datatype.Size > 8 || !isComparable(datatype) {
		return object.Errorf(abi.ErrType, "datatype is %s; use an integer, a logical or a byte, of up to 64 bits", datatype.Name())
	}
	var t target
	if err := w.aim(&t, rank, disp, 1, datatype); err != nil || rank == abi.ProcNull {
		return err
	}
	swap := compareAndSwap[uint8]
	switch datatype.Size {
	case 2:
		swap = compareAndSwap[uint16]
	case 4:
		swap = compareAndSwap[uint32]
	case 8:
		swap = compareAndSwap[uint64]
	}
	return swap(call.Context(), w.memory, rank, t.offset, origin, compare, result)
}

func compareAndSwap[T uint8 | uint16 | uint32 | uint64](ctx context.Context, memory *mixedWindow, rank, offset int, origin, compare, result abi.Address) error {
	replacement, err := load[T](ctx, origin)
	if err != nil {
		return err
	}
	expected, err := load[T](ctx, compare)
	if err != nil {
		return err
	}
	onGPU, err := isOnGPU[T](result)
	if err != nil {
		return err
	}
	found, err := window.CompareAndSwapAs(ctx, memory, rank, offset, expected, replacement)
	switch {
	case err != nil:
		return err
	case onGPU:
		dst, _ := object.Memory[T](result, 1) // isOnGPU has checked it
		return object.Copy(ctx, dst, ranks.ViewOf([]T{found}))
	}
	*abi.At[T](result) = found
	return nil
}

// isOnGPU checks the address of one value.
func isOnGPU[T any](at abi.Address) (bool, error) {
	if isBuffer(at) && object.OnlyHost() {
		return false, nil
	}
	value, err := object.Memory[T](at, 1)
	return err == nil && object.OnGPU(value), err
}

// load returns a value of the program, from any memory.
func load[T any](ctx context.Context, from abi.Address) (value T, err error) {
	onGPU, err := isOnGPU[T](from)
	if err != nil {
		return value, err
	}
	if !onGPU {
		return *abi.At[T](from), nil
	}
	src, _ := object.Memory[T](from, 1) // isOnGPU has checked it
	onHost := make([]T, 1)
	err = object.Copy(ctx, ranks.ViewOf(onHost), src)
	return onHost[0], err
}
