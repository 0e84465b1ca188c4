//go:build mpi

package mpi

import "testing"

func TestDeviceBuffersInEveryKindOfCall(t *testing.T) {
	program := compileForGPU(t, "gpu_calls.c")
	passes(t, 3, launchMPI(t, "-n", "3", program))
	passes(t, 2, launchMPI(t, "-n", "2", "--links", "tcp", program))
	passes(t, 1, launchMPI(t, program))
}

// The program resets its GPU, which the test driver does not allow while others map it.
func TestEveryKindOfMemory(t *testing.T) {
	passes(t, 2, launchMPI(t, "-n", "2", "-x", "GOCLUST_CUDA_IPC=off", compileForGPU(t, "gpu_memory.c")))
}

func TestTheDriverIsLoadedOnlyByTheProgram(t *testing.T) {
	program := compileC(t, "gpu_late.c", withRUNPATH(t, "-I", cudaInclude(t), "-lmpi", "-ldl")...)
	other := compileC(t, "opener.c", "-shared", "-fPIC")
	passes(t, 3, launchMPI(t, "-n", "3", "-x", "LD_LIBRARY_PATH="+testDriver(t), program, other))
}
