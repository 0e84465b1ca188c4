//go:build install

package release

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

func mpiSource(name string) string { return filepath.Join(origin, "test/release/testdata", name) }

func TestMPIProgramsFromAnArchive(t *testing.T) {
	need.Program(t, "gfortran")
	need.Program(t, "pkg-config")
	root := filepath.Dir(unpack(t, native))
	for _, compile := range []string{
		`"$1/mpi/bin/mpicc" "$2"`,
		`"$1/mpi/bin/mpicc_abi" "$2"`,
		`cc "$2" $(PKG_CONFIG_PATH=$1/mpi/lib/pkgconfig pkg-config --cflags --libs goclust-mpi)`,
		`"$1/mpi/bin/mpifort" "$3"`,
	} {
		got := mustShell(t, t.TempDir(), compile+` && "$1/goclust" launch --mpi -n 3 ./a.out`, root, mpiSource("sum.c"), mpiSource("sum.f90"))
		if !strings.HasPrefix(got, "3 from goclust "+tag) {
			t.Errorf("after %s, it printed %q", compile, got)
		}
	}
}

func TestArm64MPILibraryRunsUnderQemu(t *testing.T) {
	qemu, cc := need.Program(t, "qemu-aarch64-static"), need.Program(t, "aarch64-linux-gnu-gcc")
	const script = `MPICH_CC=$4 "$1/mpi/bin/mpicc" "$2" && "$5" launch -n 2 "$3" -cpu cortex-a72 -L /usr/aarch64-linux-gnu ./a.out`
	got := mustShell(t, t.TempDir(), script, filepath.Dir(unpack(t, "linux_arm64")), mpiSource("sum.c"), qemu, cc, unpack(t, native))
	if !strings.HasPrefix(got, "2 from goclust "+tag) {
		t.Errorf("it printed %q", got)
	}
}

func TestMPILibrariesLoadOnOldSystems(t *testing.T) {
	for kind, machine := range map[string]elf.Machine{"linux_amd64": elf.EM_X86_64, "linux_arm64": elf.EM_AARCH64} {
		paths, _ := filepath.Glob(filepath.Join(filepath.Dir(unpack(t, kind)), "mpi/lib/*.so*"))
		if len(paths) == 0 {
			need.Skip(t, "%s has no MPI library; make dist says why", kind)
		}
		for _, path := range paths {
			f, err := elf.Open(path)
			if err != nil {
				t.Fatal(err)
			}
			defer f.Close()
			symbols, _ := f.DynamicSymbols() // an empty library has none
			tooNew := slices.IndexFunc(symbols, func(s elf.Symbol) bool {
				var minor int
				_, err := fmt.Sscanf(s.Version, "GLIBC_2.%d", &minor)
				return err == nil && minor > 17
			})
			if tooNew >= 0 {
				t.Errorf("%s needs %s of %s; see cmd/libmpi/glibc.mk", path, symbols[tooNew].Name, symbols[tooNew].Version)
			}
			if f.Machine != machine {
				t.Errorf("%s is for %v", path, f.Machine)
			}
		}
	}
}

func TestMPILibraryBuildsInAFolderWithASpace(t *testing.T) {
	const script = `mv goclust "a b" && cd "a b" && make -s -j 2 libmpi CFLAGS=-O0 >&2 &&
		bin/mpi/bin/mpicc "$1" && bin/goclust launch --mpi -n 2 ./a.out`
	if got := mustShell(t, filepath.Dir(clone(t)), script, mpiSource("sum.c")); !strings.HasPrefix(got, "2 from goclust") {
		t.Errorf("it printed %q", got)
	}
}

func TestMakeSaysWhichCompilerItLacks(t *testing.T) {
	if _, err := shell(origin, "make -C cmd/libmpi CC=false"); err == nil || !strings.Contains(err.Error(), "needs a C compiler") {
		t.Errorf("got error %v", err)
	}
}

func TestDistSaysWhichCompilerItLacks(t *testing.T) {
	broken := t.TempDir()
	for _, name := range []string{"cc", "x86_64-linux-gnu-gcc", "aarch64-linux-gnu-gcc"} {
		if err := os.Symlink(need.Program(t, "false"), filepath.Join(broken, name)); err != nil {
			t.Fatal(err)
		}
	}
	got := mustShell(t, clone(t), `PATH=$1:$PATH make dist ARCHIVES=$2`, broken, "linux_"+runtime.GOARCH)
	if !strings.Contains(got, "without the MPI library, which needs") || !strings.Contains(got, "-linux-gnu-gcc") {
		t.Errorf("it said %q", got)
	}
}
