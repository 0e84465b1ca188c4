//go:build mpi

package mpi

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

// toolchain builds Fortran programs for one MPI.
type toolchain struct {
	compiler    string
	flags, libs []string
}

// debianFortran is Debian's MPICH 4, whose module was compiled by the gfortran beside it.
func debianFortran(t *testing.T) toolchain {
	return toolchain{compiler: need.Program(t, "mpifort.mpich"), flags: []string{"-DMPICH_4"}}
}

// condaFortran is MPICH 5 with mpif.h. Its module is for a later gfortran.
func condaFortran(t *testing.T) toolchain {
	flags := []string{"-fc=" + need.Program(t, "gfortran"), "-DHEADER", noInterfaces}
	return toolchain{mpich(t, "bin/mpifort"), flags, []string{"-Wl,--allow-shlib-undefined"}}
}

// ownFortran is gfortran with what our pkg-config file says, and nothing of MPICH.
func ownFortran(t *testing.T, flags ...string) toolchain {
	query := command(t, need.Program(t, "pkg-config"), "--cflags", "--libs", built(t, "mpi/lib/pkgconfig/goclust-mpi-fort.pc"))
	return toolchain{need.Program(t, "gfortran"), flags, strings.Fields(succeeds(t, query))}
}

// build compiles a program in testdata with flags, which follow its name.
func (c toolchain) build(t *testing.T, source string, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	program := filepath.Join(dir, "program")
	common := []string{"-g", "-w", "-ffree-line-length-none", "-J", dir, "-o", program, filepath.Join("testdata", source)}
	succeeds(t, command(t, c.compiler, slices.Concat(c.flags, common, flags, c.libs)...))
	return program
}

// noInterfaces lets gfortran pass buffers of several types to a subroutine of mpif.h.
const noInterfaces = "-fallow-argument-mismatch"

func TestFortranArguments(t *testing.T) {
	for name, toolchain := range map[string]func(*testing.T) toolchain{
		"MPICH's header": condaFortran,
		"our header":     func(t *testing.T) toolchain { return ownFortran(t, "-DHEADER", noInterfaces) },
		"our module":     func(t *testing.T) toolchain { return ownFortran(t) },
	} {
		t.Run(name, func(t *testing.T) {
			program := toolchain(t).build(t, "fortran_arguments.F90")
			passes(t, 2, onMPICH(t, 2, program))
			passes(t, 3, launch(t, 3, program))
		})
	}
	// MPICH 4 itself fails this, since it adds 1 to an index that is MPI_UNDEFINED.
	t.Run("MPICH's module", func(t *testing.T) {
		passes(t, 3, launch(t, 3, debianFortran(t).build(t, "fortran_arguments.F90")))
	})
}

func TestFortran77(t *testing.T) {
	program := debianFortran(t).build(t, "fortran_77.f")
	passes(t, 2, onDebianMPICH(t, 2, program))
	passes(t, 3, launch(t, 3, program))

	// Each of these changes how the program's names or common blocks reach the library.
	for _, flag := range []string{"-no-pie", "-fPIC", "-fsecond-underscore", "-fno-underscoring"} {
		t.Run(flag, func(t *testing.T) {
			passes(t, 2, launch(t, 2, ownFortran(t, flag, noInterfaces).build(t, "fortran_77.f")))
		})
	}
}

func onDebianMPICH(t *testing.T, ranks int, args ...string) *exec.Cmd {
	return command(t, need.Program(t, "mpiexec.mpich"), append([]string{"-n", strconv.Itoa(ranks)}, args...)...)
}

func TestFortranCalledFromC(t *testing.T) {
	object := filepath.Join(t.TempDir(), "main.o")
	succeeds(t, command(t, need.Program(t, "cc"), "-c", "-I", mpich(t, "include"), "-o", object, "testdata/fortran_mixed.c"))
	program := condaFortran(t).build(t, "fortran_mixed.F90", object)
	passes(t, 2, onMPICH(t, 2, program))
	passes(t, 3, launch(t, 3, program))
}

func TestFortranFaults(t *testing.T) {
	program := debianFortran(t).build(t, "fortran_faults.F90")
	fails(t, launch(t, 2, "--stall-timeout", "1s", program, "deadlock"), "MPI_Recv", "fortran_faults.F90:10")
	fails(t, launch(t, 2, program, "rank"), "MPI_Send", "99", "fortran_faults.F90:11")
	fails(t, launch(t, 2, program, "spawn"), "MPI_Comm_spawn")
	fails(t, launch(t, 2, debianFortran(t).build(t, "fortran_2008.f90")), "MPI_Init", "module mpi_f08")
}

// A program that loads with MPICH loads with us, unless it has mpi_f08.
func TestFortranSymbols(t *testing.T) {
	ours := exported(t, built(t, "mpi/lib/libmpifort.so.12"))
	private := regexp.MustCompile(`(?i)f08|mpi_c_interface|^MPIR?_[CF]_|^mpirinitc_$|^_init$|^_fini$`)
	debian := strings.TrimSpace(succeeds(t, command(t, debianFortran(t).compiler, "-print-file-name=libmpichfort.so.12")))
	for _, library := range []string{mpich(t, "lib/libmpifort.so.12"), debian} {
		for name, defined := range exported(t, library) {
			if defined && !ours[name] && !private.MatchString(name) {
				t.Errorf("%s has %s, and we do not", library, name)
			}
		}
	}
}

// The compiler is the judge: each constant of MPICH's mpif.h must have the same value in our module.
func TestFortranConstants(t *testing.T) {
	header, err := os.ReadFile(mpich(t, "include/mpif.h"))
	if err != nil {
		t.Fatal(err)
	}
	constants := regexp.MustCompile(`PARAMETER \((\w+)=([-\d]+)\)`).FindAllStringSubmatch(string(header), -1)
	if len(constants) < 200 {
		t.Fatalf("found only %d constants", len(constants))
	}
	source := "use mpi\n"
	for _, c := range constants {
		source += fmt.Sprintf("if (%s /= %s) print *, '%[1]s'\n", c[1], c[2])
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "constants.f90"), []byte(source+"end\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	compile := command(t, built(t, "mpi/bin/mpifort"), "-o", "constants", "constants.f90")
	compile.Dir = dir
	succeeds(t, compile)
	if differ := succeeds(t, command(t, filepath.Join(dir, "constants"))); differ != "" {
		t.Errorf("these differ from MPICH's:\n%s", differ)
	}
}

func TestFortranGetsAndAccumulates(t *testing.T) {
	program := debianFortran(t).build(t, "fortran_onesided.F90", "-O3")
	passes(t, 2, onDebianMPICH(t, 2, program, "18"))
	passes(t, 12, launch(t, 12, program, "1000"))
	passes(t, 12, launch(t, 12, "--links", "tcp", program, "36"))
}

func TestFortranGetsAndAccumulatesOnAGPU(t *testing.T) {
	program := debianFortran(t).build(t, "fortran_onesided.F90", append(driverFlags(t), "-O3", "-DDEVICE")...)
	passes(t, 12, launch(t, 12, program, "1000"))
}
