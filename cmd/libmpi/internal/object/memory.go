package object

import (
	"context"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/ranks"
)

// Memory returns a View of n values of the program, in the host's memory or a GPU's. The
// first of them must be the program's, since the driver is asked about that one.
func Memory[T any](buf abi.Address, n int) (ranks.View, error) {
	if OnlyHost() && buf-1 < abi.BufferAutomatic-1 || n == 0 {
		return ranks.ViewOf(abi.Slice[T](buf, n)), nil
	}
	return anyMemory[T](buf, n)
}

func anyMemory[T any](buf abi.Address, n int) (ranks.View, error) {
	switch buf {
	case 0:
		return ranks.View{}, Errorf(abi.ErrBuffer, "a buffer is a null pointer, though its count is not 0")
	case abi.InPlace, abi.BufferAutomatic:
		return ranks.View{}, Errorf(abi.ErrBuffer, "a buffer is MPI_IN_PLACE or MPI_BUFFER_AUTOMATIC, which mean nothing there; pass its address")
	}
	if !driverIsLoaded() {
		return ranks.ViewOf(abi.Slice[T](buf, n)), nil
	}
	view, err := cuda.ViewAt[T](uintptr(buf), n)
	if err != nil {
		return view, &Error{Class: abi.ErrBuffer, Err: err}
	}
	return view, nil
}

// OnGPU reports whether v is in a GPU's memory, which must not be read or written directly.
func OnGPU(v ranks.View) bool { return cuda.Pointer(v) != 0 }

// Copy copies between Views of as many bytes, whatever their types and memories.
func Copy(ctx context.Context, dst, src ranks.View) error {
	return cuda.Copy(ctx, ranks.ViewAs[byte](dst), ranks.ViewAs[byte](src))
}
