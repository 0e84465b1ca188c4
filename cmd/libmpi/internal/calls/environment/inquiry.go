package environment

import (
	"cmp"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

// The version of the standard, as include/common.h has it.
const version, subversion = 5, 0

// Release is the name of a release, if the build has stamped one.
var Release string

func mpiGetVersion(*object.Call) (int, int) { return version, subversion }

func mpiGetLibraryVersion(_ *object.Call, text abi.Address) int {
	release := Release
	if info, ok := debug.ReadBuildInfo(); ok {
		release = cmp.Or(release, info.Main.Version)
	}
	return text.SetText(fmt.Sprintf("goclust %s, MPI %d.%d", cmp.Or(release, "(devel)"), version, subversion), abi.MaxLibraryVersionString)
}

// mpiGetProcessorName gives the machine's own name, since programs compare it with gethostname's.
func mpiGetProcessorName(_ *object.Call, name abi.Address) (int, error) {
	host, err := os.Hostname()
	return name.SetText(host, abi.MaxProcessorName), err
}

func mpiGpuQuerySupport(_ *object.Call, kind int) (bool, error) {
	if kind != abi.GpuSupportCuda && kind != abi.GpuSupportZe && kind != abi.GpuSupportHip {
		return false, object.Errorf(abi.ErrArg, "gpu_type is %d, and must be one such as MPIX_GPU_SUPPORT_CUDA", kind)
	}
	return kind == abi.GpuSupportCuda, nil
}
