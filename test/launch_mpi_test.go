//go:build cluster

package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
	"github.com/goclust/goclust/test/internal/testbed"
)

const mpiSource = `#include <mpi.h>
#include <stdio.h>
int work(void) {
	int size;
	MPI_Init(0, 0);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	printf("%d\n", size);
	return MPI_Finalize();
}
`

func compile(t *testing.T, dir, compiler string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), compiler, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "OMPI_CC=cc", "MPICH_CC=cc")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", cmd, err, out)
	}
}

func TestProgramOfAnMPIIsRefused(t *testing.T) {
	t.Parallel()
	for _, home := range []string{"MPICH_HOME", "OPENMPI_HOME"} {
		t.Run(home, func(t *testing.T) {
			t.Parallel()
			mpicc, cc, dir := mpiProgram(t, home, "mpicc"), need.Program(t, "cc"), t.TempDir()
			writeProgram(t, dir, "work.c", mpiSource)
			writeProgram(t, dir, "main.c", "int work(void);\nint main(void) { return work(); }\n")
			rpath := "-Wl,-rpath," + filepath.Join(os.Getenv(home), "lib")
			compile(t, dir, mpicc, rpath, "-s", "-o", "direct", "main.c", "work.c")
			compile(t, dir, mpicc, rpath, "-shared", "-fPIC", "-o", "libwork.so", "work.c")
			compile(t, dir, cc, "-o", "indirect", "main.c", "-L.", "-lwork", "-Wl,-rpath,$ORIGIN,--allow-shlib-undefined")
			direct, indirect := filepath.Join(dir, "direct"), filepath.Join(dir, "indirect")

			begin(t, launchCmd(t, "-n", "2", direct)).fails(1, "direct is linked to libmpi.so.", "mpiexec")
			begin(t, launchCmd(t, "-n", "2", "env", "A=b", indirect)).fails(1, "indirect is linked to libmpi.so.")

			// Only the host has a program of this name. Nothing runs, so no MPI opens a socket.
			bed := testbed.New(t, 1)
			writeProgram(t, bed.Hosts[0].Home, ".bashrc", fmt.Sprintf("PATH='%s':$PATH\n", dir))
			begin(t, launchOn(t, bed, "indirect")).fails(1, "host node1", "indirect is linked to libmpi.so.")
		})
	}
}

// The MPIs at hand have no static library, so this program holds MPICH's constants itself.
func TestStrippedStaticMPIIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeProgram(t, dir, "main.c", `#include <stdio.h>
int main(int argc, char **argv) { return argc > 1 ? puts("MPI_COMM_WORLD") + puts("MPIR_CVAR_DEBUG_HOLD") : puts("ran") < 0; }`)
	compile(t, dir, need.Program(t, "cc"), "-s", "-o", "static", "main.c")
	program := filepath.Join(dir, "static")
	begin(t, launchCmd(t, "-n", "2", program)).fails(1, "a static MPI library")
	wantLines(t, begin(t, launchCmd(t, program)).succeeds(), "ran")
	wantLines(t, begin(t, launchCmd(t, "-n", "2", "sh", "-c", program)).succeeds(), "ran", "ran")
}
