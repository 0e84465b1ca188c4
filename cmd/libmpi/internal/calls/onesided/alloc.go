package onesided

import (
	"math/bits"
	"os"
	"runtime"
	"strconv"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

const (
	// leastAlignment is that of malloc.
	leastAlignment = 16

	// leastMapping is the size from which memory is mapped. It can then be refused, takes
	// room only once it is touched, and goes back at once.
	leastMapping = 32 << 10
)

// allocations has the function that frees each.
var allocations sync.Map // of func() error, by abi.Address

func mpiAllocMem(_ *object.Call, size int, info *object.Info, baseptr abi.Address) error {
	if size < 0 {
		return object.Errorf(abi.ErrArg, "size is %d, and cannot be negative", size)
	}
	alignment := alignmentFrom(info)
	memory, free, err := obtain(uint(size) + uint(alignment))
	if err != nil {
		return object.Errorf(abi.ErrNoMem, "cannot allocate %d bytes: %w; ask for less, or raise ulimit -v", size, err)
	}
	base := abi.Address(roundUp(int(uintptr(unsafe.Pointer(&memory[0]))), alignment))
	allocations.Store(base, free)
	*abi.At[abi.Address](baseptr) = base
	return nil
}

func alignmentFrom(info *object.Info) int {
	hint, _ := info.Get("mpi_minimum_memory_alignment")
	if n, err := strconv.ParseUint(hint, 10, 40); err == nil && bits.OnesCount64(n) == 1 {
		return max(int(n), leastAlignment)
	}
	return leastAlignment
}

func obtain(size uint) (memory []byte, free func() error, err error) {
	if size >= leastMapping {
		memory, err = unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
		return memory, func() error { return os.NewSyscallError("munmap", unix.Munmap(memory)) }, err
	}
	memory = make([]byte, size)
	pinner := new(runtime.Pinner)
	pinner.Pin(&memory[0])
	return memory, func() error {
		pinner.Unpin()
		return nil
	}, nil
}

func mpiFreeMem(_ *object.Call, base abi.Address) error {
	if base == 0 {
		return nil
	}
	free, found := allocations.LoadAndDelete(base)
	if !found {
		return object.Errorf(abi.ErrBase, "base (%#x) did not come from MPI_Alloc_mem, or has been freed", base)
	}
	return free.(func() error)()
}
