// Package driver binds the part of NVIDIA's driver API that goclust uses. It
// loads the library at run time, so a build needs neither cgo nor a toolkit.
package driver

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

// The driver's handles, and an address in a GPU's memory.
//
//nolint:revive // one comment serves for all
type (
	Context   uintptr
	Stream    uintptr
	Event     uintptr
	Module    uintptr
	Function  uintptr
	Graph     uintptr
	GraphExec uintptr
	Address   uint64
)

// IPCHandle lets another process map an allocation.
type IPCHandle struct{ Bytes [64]byte }

// API holds the driver's functions. A tag lists the symbols that will do, best
// first. If it ends in a question mark, the field is nil on a driver with none.
type API struct {
	Init               func(flags uint32) Result                               `cu:"cuInit"`
	DriverGetVersion   func(version *int32) Result                             `cu:"cuDriverGetVersion"`
	DeviceGetCount     func(count *int32) Result                               `cu:"cuDeviceGetCount"`
	DeviceGet          func(device *int32, ordinal int32) Result               `cu:"cuDeviceGet"`
	DeviceGetName      func(name *byte, size, device int32) Result             `cu:"cuDeviceGetName"`
	DeviceGetUUID      func(uuid *[16]byte, device int32) Result               `cu:"cuDeviceGetUuid_v2 cuDeviceGetUuid"`
	DeviceTotalMem     func(bytes *uint64, device int32) Result                `cu:"cuDeviceTotalMem_v2"`
	DeviceGetAttribute func(value *int32, a Enum, device int32) Result         `cu:"cuDeviceGetAttribute"`
	PrimaryCtxRetain   func(c *Context, device int32) Result                   `cu:"cuDevicePrimaryCtxRetain"`
	PrimaryCtxRelease  func(device int32) Result                               `cu:"cuDevicePrimaryCtxRelease_v2 cuDevicePrimaryCtxRelease"`
	PrimaryCtxGetState func(device int32, flags *uint32, active *int32) Result `cu:"cuDevicePrimaryCtxGetState"`
	CtxPushCurrent     func(c Context) Result                                  `cu:"cuCtxPushCurrent_v2"`
	CtxPopCurrent      func(c *Context) Result                                 `cu:"cuCtxPopCurrent_v2"`
	CtxGetDevice       func(device *int32) Result                              `cu:"cuCtxGetDevice"`

	MemGetInfo              func(free, total *uint64) Result                                  `cu:"cuMemGetInfo_v2"`
	MemAlloc                func(p *Address, bytes uint64) Result                             `cu:"cuMemAlloc_v2"`
	MemFree                 func(p Address) Result                                            `cu:"cuMemFree_v2"`
	MemHostAlloc            func(p *unsafe.Pointer, bytes uint64, flags uint32) Result        `cu:"cuMemHostAlloc"`
	MemFreeHost             func(p unsafe.Pointer) Result                                     `cu:"cuMemFreeHost"`
	MemHostGetDevicePointer func(p *Address, host unsafe.Pointer, flags uint32) Result        `cu:"cuMemHostGetDevicePointer_v2"`
	PointerGetAttribute     func(value unsafe.Pointer, a Enum, p Address) Result              `cu:"cuPointerGetAttribute"`
	PointerGetAttributes    func(n uint32, a *Enum, values *unsafe.Pointer, p Address) Result `cu:"cuPointerGetAttributes"`
	PointerSetAttribute     func(value unsafe.Pointer, a Enum, p Address) Result              `cu:"cuPointerSetAttribute"`
	MemcpyHtoDAsync         func(dst Address, src unsafe.Pointer, n uint64, s Stream) Result  `cu:"cuMemcpyHtoDAsync_v2"`
	MemcpyDtoHAsync         func(dst unsafe.Pointer, src Address, n uint64, s Stream) Result  `cu:"cuMemcpyDtoHAsync_v2"`
	MemcpyDtoDAsync         func(dst, src Address, n uint64, s Stream) Result                 `cu:"cuMemcpyDtoDAsync_v2"`
	MemsetD8Async           func(dst Address, value uint8, n uint64, s Stream) Result         `cu:"cuMemsetD8Async"`

	IpcGetMemHandle   func(h *IPCHandle, p Address) Result               `cu:"cuIpcGetMemHandle"`
	IpcOpenMemHandle  func(p *Address, h IPCHandle, flags uint32) Result `cu:"cuIpcOpenMemHandle_v2 cuIpcOpenMemHandle"`
	IpcCloseMemHandle func(p Address) Result                             `cu:"cuIpcCloseMemHandle"`

	StreamCreate      func(s *Stream, flags uint32) Result `cu:"cuStreamCreate"`
	StreamDestroy     func(s Stream) Result                `cu:"cuStreamDestroy_v2"`
	StreamQuery       func(s Stream) Result                `cu:"cuStreamQuery"`
	StreamSynchronize func(s Stream) Result                `cu:"cuStreamSynchronize"`
	EventCreate       func(e *Event, flags uint32) Result  `cu:"cuEventCreate"`
	EventDestroy      func(e Event) Result                 `cu:"cuEventDestroy_v2"`
	EventRecord       func(e Event, s Stream) Result       `cu:"cuEventRecord"`
	EventQuery        func(e Event) Result                 `cu:"cuEventQuery"`
	EventSynchronize  func(e Event) Result                 `cu:"cuEventSynchronize"`

	ModuleLoadDataEx  func(m *Module, image unsafe.Pointer, n uint32, options *Enum, values *uintptr) Result `cu:"cuModuleLoadDataEx"`
	ModuleUnload      func(m Module) Result                                                                  `cu:"cuModuleUnload"`
	ModuleGetFunction func(f *Function, m Module, name *byte) Result                                         `cu:"cuModuleGetFunction"`

	LaunchKernel func(f Function, gridX, gridY, gridZ, blockX, blockY, blockZ, shared uint32, s Stream, params, extra *unsafe.Pointer) Result `cu:"cuLaunchKernel"`

	StreamBeginCapture func(s Stream, mode Enum) Result                 `cu:"cuStreamBeginCapture_v2?"`
	StreamEndCapture   func(s Stream, g *Graph) Result                  `cu:"cuStreamEndCapture?"`
	GraphInstantiate   func(x *GraphExec, g Graph, flags uint64) Result `cu:"cuGraphInstantiateWithFlags?"`
	GraphLaunch        func(x GraphExec, s Stream) Result               `cu:"cuGraphLaunch?"`
	GraphDestroy       func(g Graph) Result                             `cu:"cuGraphDestroy?"`
	GraphExecDestroy   func(x GraphExec) Result                         `cu:"cuGraphExecDestroy?"`
}

// Library is the name by which the dynamic loader finds the driver.
const Library = "libcuda.so.1"

// ErrAbsent says that the library cannot be loaded.
var ErrAbsent = errors.New("there is no driver")

// Load binds and starts the driver, which a process can do only once.
var Load = sync.OnceValues(func() (*API, error) {
	library, err := purego.Dlopen(Library, purego.RTLD_NOW)
	if err != nil {
		return nil, fmt.Errorf("%w (%w); install NVIDIA's, or give this container the GPU (docker run --gpus all)", ErrAbsent, err)
	}
	api := new(API)
	for field, value := range reflect.ValueOf(api).Elem().Fields() {
		names, optional := symbols(field)
		for _, name := range names {
			if address, err := purego.Dlsym(library, name); err == nil {
				purego.RegisterFunc(value.Addr().Interface(), address)
				break
			}
		}
		if value.IsNil() && !optional {
			return nil, fmt.Errorf("%s lacks %s; install a driver for CUDA 10.2 or later", Library, names[0])
		}
	}
	if err := api.Init(0).Err(); err != nil {
		return nil, err
	}
	return api, nil
})

func symbols(field reflect.StructField) (names []string, optional bool) {
	list, optional := strings.CutSuffix(field.Tag.Get("cu"), "?")
	return strings.Fields(list), optional
}
