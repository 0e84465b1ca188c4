//go:build mpi

package mpi

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

// abis has our header and library for each, and what makes MPICH's header have it.
var abis = []struct{ name, include, library, define string }{
	{"MPICH's", "mpi/include", "libmpi.so.12", "-DMPICH_SKIP_MPICXX"},
	{"standard", "mpi/include/abi", "libmpi_abi.so.1", "-DMPI_ABI"},
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// cc compiles a text, and returns what the compiler prints.
func cc(t *testing.T, source string, flags ...string) string {
	t.Helper()
	cmd := command(t, need.Program(t, "cc"), append([]string{"-x", "c", "-"}, flags...)...)
	cmd.Stdin = strings.NewReader(source)
	return succeeds(t, cmd)
}

func TestHeadersAgreeWithMPICH(t *testing.T) {
	t.Parallel()
	for _, abi := range abis {
		t.Run(abi.name, func(t *testing.T) {
			ours := read(t, built(t, abi.include+"/mpi.h"))
			theirFlags := []string{abi.define, "-I", mpich(t, "include")}
			theirs := map[string]bool{}
			for _, word := range regexp.MustCompile(`\bMPIX?_\w+`).FindAllString(cc(t, "#include <mpi.h>", append(theirFlags, "-E", "-dD")...), -1) {
				theirs[word] = true
			}

			// A prototype that differs from theirs does not compile after it.
			prototypes := regexp.MustCompile(`(?m)^\w+ \*?(MPIX?_\w+)\(.*;$`).FindAllStringSubmatch(ours, -1)
			prototypes = slices.DeleteFunc(prototypes, func(m []string) bool { return !theirs[m[1]] })
			source := "#include <mpi.h>\n"
			for _, m := range prototypes {
				source += "#undef " + m[1] + "\n" + m[0] + "\n"
			}
			cc(t, source, append(theirFlags, "-fsyntax-only")...)

			constants := regexp.MustCompile(`(?m)^#define (MPIX?_\w+) `).FindAllStringSubmatch(ours, -1)
			constants = slices.DeleteFunc(constants, func(m []string) bool { return !theirs[m[1]] || strings.HasSuffix(m[1], "DUP_FN") })
			values := []string{"sizeof(MPI_Status)", "offsetof(MPI_Status, MPI_SOURCE)", "offsetof(MPI_Status, MPI_ERROR)", "sizeof(MPI_Comm)", "sizeof(MPI_File)"}
			for _, m := range constants {
				values = append(values, m[1])
			}
			if len(prototypes) < 600 || len(constants) < 300 {
				t.Fatalf("only %d calls and %d constants are in both headers", len(prototypes), len(constants))
			}
			want := printed(t, values, theirFlags...)
			for i, got := range printed(t, values, "-I", built(t, abi.include)) {
				if got != want[i] {
					t.Errorf("%s is %s, and in MPICH %s", values[i], got, want[i])
				}
			}
		})
	}
}

// printed returns the values of some expressions under a header.
func printed(t *testing.T, values []string, flags ...string) []string {
	t.Helper()
	source := "#include <mpi.h>\n#include <stddef.h>\n#include <stdio.h>\nint main(void) {\n"
	for _, value := range values {
		source += fmt.Sprintf("printf(\"%%ld\\n\", (long)(%s));\n", value)
	}
	program := filepath.Join(t.TempDir(), "values")
	cc(t, source+"}\n", append(flags, "-o", program)...)
	return strings.Fields(succeeds(t, command(t, program)))
}

func exported(t *testing.T, path string) map[string]bool {
	t.Helper()
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	symbols, err := file.DynamicSymbols()
	if err != nil {
		t.Fatal(err)
	}
	names := map[string]bool{}
	for _, s := range symbols {
		names[s.Name] = names[s.Name] || s.Section != elf.SHN_UNDEF
	}
	return names
}

func TestEveryPublicSymbolOfMPICHLinks(t *testing.T) {
	t.Parallel()
	public := regexp.MustCompile(`^P?MPIX?_`)
	for _, abi := range abis {
		ours, compared := exported(t, built(t, "mpi/lib/"+abi.library)), 0
		for name, defined := range exported(t, mpich(t, "lib/"+abi.library)) {
			if !defined || !public.MatchString(name) {
				continue
			}
			compared++
			if !ours[name] {
				t.Errorf("%s lacks %s", abi.library, name)
			}
		}
		if compared < 1200 {
			t.Errorf("MPICH's %s has only %d", abi.library, compared)
		}
	}
}

func TestProgramsBuildWithNoMPI(t *testing.T) {
	t.Parallel()
	t.Run("pkg-config", func(t *testing.T) {
		for _, name := range []string{"goclust-mpi", "goclust-mpi-abi"} {
			flags := succeeds(t, command(t, need.Program(t, "pkg-config"), "--cflags", "--libs", built(t, "mpi/lib/pkgconfig/"+name+".pc")))
			program := compileC(t, "ring.c", strings.Fields(flags)...)
			passes(t, 1, command(t, program))
			passes(t, 3, command(t, built(t, "goclust"), "launch", "-n", "3", program))
		}
	})
	t.Run("wrappers", func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "two words")
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"mpicc", "mpicc_abi"} {
			compiler, program := built(t, "mpi/bin/"+name), filepath.Join(dir, name)
			succeeds(t, command(t, compiler, "-Werror", "-c", "-o", program+".o", "testdata/ring.c"))
			succeeds(t, command(t, compiler, "-o", program, program+".o"))
			passes(t, 2, command(t, built(t, "mpi/bin/mpirun"), "-np", "2", program))
		}
	})
	t.Run("wrappers under build systems", func(t *testing.T) {
		moved := filepath.Join(t.TempDir(), "two words")
		succeeds(t, command(t, "cp", "-R", built(t, "mpi"), moved))
		for name, want := range map[string]string{"mpic++": "c++ -I", "mpif90": "gfortran -I", "mpif77": "gfortran -I"} {
			if got := succeeds(t, command(t, filepath.Join(moved, "bin", name), "-show")); !strings.HasPrefix(got, want+`"`+moved) {
				t.Errorf("%s shows %q", name, got)
			}
		}
		// Makefiles often have a variable MPI_CC for the wrapper itself, and make exports it.
		program := filepath.Join(moved, "ring")
		succeeds(t, command(t, "sh", "-c", `eval "$(MPI_CC=false "$0" -show testdata/ring.c)" -o '"$1"'`, filepath.Join(moved, "bin/mpicc"), program))
		passes(t, 1, command(t, program))
	})
	t.Run("standard ABI of another maker", func(t *testing.T) {
		program := compileC(t, "attributes.c", "-DMPI_ABI", "-I", mpich(t, "include"), "-L", mpich(t, "lib"), "-Wl,--allow-shlib-undefined", "-lmpi_abi")
		passes(t, 2, launch(t, 2, program))
	})
}
