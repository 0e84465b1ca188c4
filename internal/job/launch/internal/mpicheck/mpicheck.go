// Package mpicheck finds the MPI that a program is linked to, so that a launcher can refuse
// one that it cannot serve before any rank starts. It sees only a program's own libraries.
package mpicheck

import (
	"debug/elf"
	"debug/macho"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
)

// wrappers run a program that is named among their arguments.
var wrappers = []string{
	"env", "nice", "ionice", "chrt", "nohup", "stdbuf", "time", "timeout", "taskset", "numactl", "hwloc-bind",
	"gdb", "perf", "strace", "valgrind",
}

var (
	// anyMPI matches libmpi of Open MPI, MPICH and Intel, Debian's libmpich, Cray's
	// libmpi_gnu_123 and their bindings, but not libmpir, which does arithmetic.
	anyMPI = regexp.MustCompile(`^libp?mpi(_\w+|ch\w*|fort\w*|cxx|trampoline)?[.-]`)
	// withoutPMI matches Open MPI 2 and later, its bindings, and the libraries of IBM and Cray.
	withoutPMI = regexp.MustCompile(`^libmpi(\.(so\.)?[24]0\b|_(mpifh|usempi|ibm|cray|gnu|intel|nvidia|amd|aocc))`)
)

// Linked returns the program that args run and the MPI library that it is linked
// to, which is "" if there is none. The file of args[0] is at path.
func Linked(path string, args []string) (program, library string) {
	if slices.Contains(wrappers, filepath.Base(args[0])) {
		for i := 1; i < len(args); i++ {
			if inner, err := exec.LookPath(args[i]); err == nil {
				return Linked(inner, args[i:])
			}
		}
	}
	for _, library := range libraries(path) {
		if name := filepath.Base(library); anyMPI.MatchString(name) {
			return args[0], name
		}
	}
	return args[0], ""
}

// NeedsOwnLauncher reports whether a library from [Linked] is known not to use PMI-1 or PMI-2.
func NeedsOwnLauncher(library string) bool { return withoutPMI.MatchString(library) }

// libraries returns none for a script, a static program or a file that cannot be read.
func libraries(path string) (names []string) {
	if file, err := elf.Open(path); err == nil {
		defer file.Close()
		names, _ = file.ImportedLibraries()
	} else if file, err := macho.Open(path); err == nil {
		defer file.Close()
		names, _ = file.ImportedLibraries()
	} else if file, err := macho.OpenFat(path); err == nil {
		defer file.Close()
		names, _ = file.Arches[0].ImportedLibraries()
	}
	return names
}
