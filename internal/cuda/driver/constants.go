package driver

import "fmt"

// Enum is a value of any of the driver's enumerations.
type Enum uint32

// Each comment is the name in cuda.h, and a test compares the values.
const (
	AttributeMultiprocessors = 16 // CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
	AttributeIntegrated      = 18 // CU_DEVICE_ATTRIBUTE_INTEGRATED
	AttributeMajor           = 75 // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
	AttributeMinor           = 76 // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR

	PointerContext       = 1  // CU_POINTER_ATTRIBUTE_CONTEXT
	PointerMemoryType    = 2  // CU_POINTER_ATTRIBUTE_MEMORY_TYPE
	PointerSyncMemops    = 6  // CU_POINTER_ATTRIBUTE_SYNC_MEMOPS
	PointerBufferID      = 7  // CU_POINTER_ATTRIBUTE_BUFFER_ID
	PointerIsManaged     = 8  // CU_POINTER_ATTRIBUTE_IS_MANAGED
	PointerDeviceOrdinal = 9  // CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
	PointerRangeStart    = 11 // CU_POINTER_ATTRIBUTE_RANGE_START_ADDR
	PointerRangeSize     = 12 // CU_POINTER_ATTRIBUTE_RANGE_SIZE
	MemoryTypeHost       = 1  // CU_MEMORYTYPE_HOST
	MemoryTypeDevice     = 2  // CU_MEMORYTYPE_DEVICE

	HostAllocPortable  = 1 // CU_MEMHOSTALLOC_PORTABLE
	HostAllocDeviceMap = 2 // CU_MEMHOSTALLOC_DEVICEMAP
	StreamNonBlocking  = 1 // CU_STREAM_NON_BLOCKING
	EventDisableTiming = 2 // CU_EVENT_DISABLE_TIMING
	IpcLazyPeerAccess  = 1 // CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS
	CaptureModeRelaxed = 2 // CU_STREAM_CAPTURE_MODE_RELAXED

	JitErrorLog     = 5 // CU_JIT_ERROR_LOG_BUFFER
	JitErrorLogSize = 6 // CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES
)

// Result is what a function of the driver returns.
type Result uint32

// The results that callers tell apart.
const (
	Success      Result = 0   // CUDA_SUCCESS
	InvalidValue Result = 1   // CUDA_ERROR_INVALID_VALUE
	OutOfMemory  Result = 2   // CUDA_ERROR_OUT_OF_MEMORY
	NotReady     Result = 600 // CUDA_ERROR_NOT_READY
)

// results stands in for cuGetErrorName, which fails when the driver does.
var results = map[Result]struct{ name, advice string }{
	1:   {"INVALID_VALUE", ""},
	2:   {"OUT_OF_MEMORY", "ask for less, or see in nvidia-smi what else holds the GPU's memory"},
	3:   {"NOT_INITIALIZED", ""},
	4:   {"DEINITIALIZED", ""},
	34:  {"STUB_LIBRARY", "take the toolkit's stubs folder out of LD_LIBRARY_PATH"},
	46:  {"DEVICE_UNAVAILABLE", "if the GPU is in exclusive mode, run one rank on it"},
	100: {"NO_DEVICE", "check nvidia-smi and CUDA_VISIBLE_DEVICES, and under Slurm ask for GPUs with --gpus-per-task=1"},
	101: {"INVALID_DEVICE", "check CUDA_VISIBLE_DEVICES"},
	200: {"INVALID_IMAGE", ""},
	201: {"INVALID_CONTEXT", ""},
	205: {"MAP_FAILED", ""},
	209: {"NO_BINARY_FOR_GPU", "the code was built for a newer GPU"},
	214: {"ECC_UNCORRECTABLE", "the GPU's memory is faulty; see nvidia-smi -q"},
	217: {"PEER_ACCESS_UNSUPPORTED", ""},
	218: {"INVALID_PTX", ""},
	221: {"JIT_COMPILER_NOT_FOUND", "install the driver's libnvidia-ptxjitcompiler"},
	222: {"UNSUPPORTED_PTX_VERSION", "update the driver, or build the PTX with an older toolkit"},
	304: {"OPERATING_SYSTEM", ""},
	400: {"INVALID_HANDLE", ""},
	500: {"NOT_FOUND", ""},
	600: {"NOT_READY", ""},
	700: {"ILLEGAL_ADDRESS", lostContext},
	701: {"LAUNCH_OUT_OF_RESOURCES", "use fewer threads a block"},
	702: {"LAUNCH_TIMEOUT", "a display's watchdog ended a long kernel"},
	709: {"CONTEXT_IS_DESTROYED", ""},
	716: {"MISALIGNED_ADDRESS", lostContext},
	719: {"LAUNCH_FAILED", lostContext},
	801: {"NOT_SUPPORTED", ""},
	802: {"SYSTEM_NOT_READY", "start nvidia-fabricmanager"},
	803: {"SYSTEM_DRIVER_MISMATCH", "the kernel module and libcuda differ; reboot after an update of the driver"},
	804: {"COMPAT_NOT_SUPPORTED_ON_DEVICE", "take cuda-compat out of LD_LIBRARY_PATH"},
	900: {"STREAM_CAPTURE_UNSUPPORTED", ""},
	999: {"UNKNOWN", "check nvidia-smi, and that the nvidia_uvm module is loaded"},
}

const lostContext = "a kernel has crashed, and this process cannot use the GPU again; compute-sanitizer can find which"

// Err returns nil for Success, and otherwise r.
func (r Result) Err() error {
	if r == Success {
		return nil
	}
	return r
}

func (r Result) Error() string {
	known, ok := results[r]
	switch {
	case !ok:
		return fmt.Sprintf("CUDA error %d", uint32(r))
	case known.advice == "":
		return "CUDA_ERROR_" + known.name
	}
	return "CUDA_ERROR_" + known.name + "; " + known.advice
}
