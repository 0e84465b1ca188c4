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
	// implementation matches the main library of an MPI, in any version.
	implementation = regexp.MustCompile(`^libmpi(ch|_abi)?\.so\.`)
)

// Linked returns the program that args run and the MPI library that it is linked
// to, which is "" if there is none. The file of args[0] is at path.
func Linked(path string, args []string) (program, library string) {
	path, program = Unwrap(path, args)
	if all := Libraries(path); len(all) > 0 {
		library = all[0]
	}
	return program, library
}

// Unwrap returns the file and the name of the program that args run, past any such as env or perf.
func Unwrap(path string, args []string) (file, program string) {
	if slices.Contains(wrappers, filepath.Base(args[0])) {
		for i := 1; i < len(args); i++ {
			if inner, err := exec.LookPath(args[i]); err == nil {
				return Unwrap(inner, args[i:])
			}
		}
	}
	return path, args[0]
}

// Libraries returns those of a file's libraries whose names are like an MPI's.
func Libraries(path string) (names []string) {
	for _, library := range allLibraries(path) {
		if name := filepath.Base(library); anyMPI.MatchString(name) {
			names = append(names, name)
		}
	}
	return names
}

// IsImplementation reports whether a library is surely part of an MPI, and not a user's own, such as libmpi_utils.
func IsImplementation(library string) bool {
	return NeedsOwnLauncher(library) || implementation.MatchString(library)
}

// HasOwnMPI reports whether an MPI is linked into a file statically. It cannot tell if that is stripped.
func HasOwnMPI(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	symbols, _ := file.Symbols()
	return slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == "PMPI_Finalize" && s.Section != elf.SHN_UNDEF })
}

// NeedsOwnLauncher reports whether a library from [Linked] is known not to use PMI-1 or PMI-2.
func NeedsOwnLauncher(library string) bool { return withoutPMI.MatchString(library) }

// allLibraries returns none for a script, a static program or a file that cannot be read.
func allLibraries(path string) (names []string) {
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
