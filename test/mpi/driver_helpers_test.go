//go:build mpi

package mpi

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

// cudaInclude returns the folder of cuda.h.
func cudaInclude(t *testing.T) string {
	t.Helper()
	folder := os.Getenv("CUDA_INCLUDE")
	if folder == "" {
		need.Skip(t, "needs CUDA_INCLUDE, the folder of NVIDIA's cuda.h")
	}
	return folder
}

// testDriver builds the double of the CUDA driver, and returns the folder of its libcuda.so.1.
func testDriver(t *testing.T) string {
	t.Helper()
	cudaInclude(t)
	folder := filepath.Join(need.Root(t), "bin", "double")
	succeeds(t, command(t, filepath.Join(need.Root(t), "test", "cudadouble", "build"), folder))
	return filepath.Join(folder, "server")
}

// driverFlags link a program to the test driver, which it then finds with no variable set.
func driverFlags(t *testing.T) []string {
	t.Helper()
	folder := testDriver(t)
	return []string{"-I", cudaInclude(t), "-L", folder, "-Wl,-rpath," + folder, "-l:libcuda.so.1"}
}

// compileForGPU builds a program against the real MPICH and the test driver.
func compileForGPU(t *testing.T, source string) string {
	t.Helper()
	return compileC(t, source, append(driverFlags(t), "-I", mpich(t, "include"), "-L", mpich(t, "lib"), "-Wl,--allow-shlib-undefined", "-lmpi")...)
}
