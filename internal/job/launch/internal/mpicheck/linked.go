package mpicheck

import (
	"bytes"
	"context"
	"debug/elf"
	"debug/macho"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// mpiLibrary matches libmpi of Open MPI, MPICH and Intel, Debian's libmpich, Cray's
// libmpi_gnu_123 and their bindings, but not libmpir, which does arithmetic.
var mpiLibrary = regexp.MustCompile(`^libp?mpi(_\w+|ch\w*|fort\w*|cxx|trampoline)?[.-]`)

// systemLibrary matches those that lead to no MPI, and are all that most programs need.
var systemLibrary = regexp.MustCompile(`^(ld-|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z|expat|tinfo|selinux)\.)`)

const staticMPI = "a static MPI library"

// linkedMPI returns the name of the MPI library that a program is linked to, if any.
func linkedMPI(ctx context.Context, path string) string {
	if file, err := elf.Open(path); err == nil {
		defer file.Close()
		return elfMPI(ctx, path, file)
	}
	return machoMPI(path, make(map[string]bool))
}

func firstMPI(libraries []string) string {
	for _, library := range libraries {
		if name := filepath.Base(library); mpiLibrary.MatchString(name) {
			return name
		}
	}
	return ""
}

func elfMPI(ctx context.Context, path string, file *elf.File) string {
	direct, _ := file.ImportedLibraries() // a static program has none
	if name := firstMPI(direct); name != "" {
		return name
	}
	// A Go program may hold this very package, and so the words that are looked for.
	if data := file.Section(".rodata"); data != nil && file.Section(".go.buildinfo") == nil && holdsMPI(data.Open()) {
		return staticMPI
	}
	if !slices.ContainsFunc(direct, func(name string) bool { return !systemLibrary.MatchString(name) }) {
		return ""
	}
	return firstMPI(loadedLibraries(ctx, path, file))
}

// holdsMPI looks for constants of MPICH or Open MPI, which outlast strip.
func holdsMPI(constants io.Reader) bool {
	data, _ := io.ReadAll(io.LimitReader(constants, 32<<20)) // what cannot be read is no evidence
	has := func(text string) bool { return bytes.Contains(data, []byte(text)) }
	return has("MPI_COMM_WORLD\x00") && (has("MPIR_CVAR_") || has("ompi_mpi_init"))
}

// loadedLibraries asks the program's loader, as ldd does, since only that knows
// where each library is found. The program does not run.
func loadedLibraries(ctx context.Context, path string, file *elf.File) []string {
	i := slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	if i < 0 {
		return nil
	}
	loader, _ := io.ReadAll(io.LimitReader(file.Progs[i].Open(), 1024))
	path, err := filepath.EvalSymlinks(path) // for $ORIGIN
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	// If this fails, so will the program, and it will say why.
	out, _ := exec.CommandContext(ctx, strings.TrimRight(string(loader), "\x00"), "--list", path).Output()
	return strings.Fields(string(out))
}

// machoMPI follows the libraries that are named by a full path, as Homebrew's are.
func machoMPI(path string, seen map[string]bool) string {
	var file *macho.File
	if fat, err := macho.OpenFat(path); err == nil {
		defer fat.Close()
		file = fat.Arches[0].File
	} else if file, err = macho.Open(path); err == nil {
		defer file.Close()
	} else {
		return ""
	}
	libraries, _ := file.ImportedLibraries() // it has no way to fail
	if name := firstMPI(libraries); name != "" {
		return name
	}
	for _, library := range libraries {
		if !filepath.IsAbs(library) || seen[library] {
			continue
		}
		seen[library] = true
		if name := machoMPI(library, seen); name != "" {
			return name
		}
	}
	return ""
}
