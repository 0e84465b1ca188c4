package driver

import (
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ebitengine/purego"
)

// Allocation is what the driver knows of the memory around an address.
type Allocation struct {
	Context     Context // 0 for a pool's memory and for mapped ranges, which every context of the GPU can use
	Start       Address
	Size        uint64
	ID          uint64 // which no other allocation of the process has had
	Kind        Enum
	Ordinal     int32
	Managed     uint32
	Synchronous uint32 // cuMemcpy and cuMemset on it have finished when they return
}

// OnGPU reports whether it is a GPU's memory or managed. The host's is not, though it be pinned.
func (a Allocation) OnGPU() bool { return a.Kind == MemoryTypeDevice || a.Managed != 0 }

// Holds reports whether p is within the allocation.
func (a Allocation) Holds(p Address) bool { return uint64(p-a.Start) < a.Size }

var asked = [...]Enum{
	PointerContext, PointerRangeStart, PointerRangeSize, PointerBufferID,
	PointerMemoryType, PointerDeviceOrdinal, PointerIsManaged, PointerSyncMemops,
}

// question has the places for the answers to asked.
type question struct {
	Allocation
	places [len(asked)]unsafe.Pointer
}

var questions = sync.Pool{New: func() any {
	q := new(question)
	q.places = [...]unsafe.Pointer{
		unsafe.Pointer(&q.Context), unsafe.Pointer(&q.Start), unsafe.Pointer(&q.Size), unsafe.Pointer(&q.ID),
		unsafe.Pointer(&q.Kind), unsafe.Pointer(&q.Ordinal), unsafe.Pointer(&q.Managed), unsafe.Pointer(&q.Synchronous),
	}
	return q
}}

// getAttributes is API.PointerGetAttributes, without the reflection and without Load's cuInit.
var getAttributes atomic.Uintptr

// InProcess reports whether anything has loaded the driver. It loads nothing itself, but
// takes microseconds to say no.
func InProcess() bool {
	if getAttributes.Load() != 0 {
		return true
	}
	if runtime.GOOS != "linux" {
		return false
	}
	const noLoad = 4 // RTLD_NOLOAD
	library, err := purego.Dlopen(Library, purego.RTLD_LAZY|noLoad)
	if err != nil {
		return false
	}
	address, err := purego.Dlsym(library, "cuPointerGetAttributes")
	getAttributes.Store(address)
	return err == nil
}

// Describe asks the driver about any address. It needs no context, and neither loads nor
// starts the driver: until the program has, no address is a GPU's.
func Describe(p Address) Allocation {
	if !InProcess() {
		return Allocation{}
	}
	q := questions.Get().(*question)
	defer questions.Put(q)
	q.Allocation = Allocation{}
	result, _, _ := purego.SyscallN(getAttributes.Load(),
		uintptr(len(asked)), uintptr(unsafe.Pointer(&asked)), uintptr(unsafe.Pointer(&q.places)), uintptr(p))
	if Result(result) != Success {
		return Allocation{}
	}
	return q.Allocation
}
