// Package mpicheck finds out whether a command line runs a program that uses an
// MPI. Such a program takes each copy of itself for a whole job, unless that MPI's
// own launcher has started it.
package mpicheck

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// wrappers run a program that is named among their arguments.
var wrappers = []string{
	"env", "nice", "ionice", "chrt", "nohup", "stdbuf", "time", "timeout", "taskset", "numactl", "hwloc-bind",
	"gdb", "perf", "strace", "valgrind",
}

// Evidence returns why args seem to use an MPI, as in "./a is linked to
// libmpi.so.12", or "" if they do not. The file of args[0] is at path.
func Evidence(ctx context.Context, path string, args []string) string {
	if slices.Contains(wrappers, filepath.Base(args[0])) {
		for i := 1; i < len(args); i++ {
			if inner, err := exec.LookPath(args[i]); err == nil {
				return Evidence(ctx, inner, args[i:])
			}
		}
		return ""
	}
	if library := linkedMPI(ctx, path); library != "" {
		return args[0] + " is linked to " + library
	}
	if importer := mpi4pyImporter(path, args); importer != "" {
		return importer + " imports mpi4py"
	}
	return ""
}

// An import inside a block is often optional, and is not counted.
var (
	mpi4pyInScript  = regexp.MustCompile(`(?m)^(from +mpi4py\b|import +([\w.]+( +as +\w+)? *, *)*mpi4py\b)`)
	mpi4pyInCommand = regexp.MustCompile(`\b(from|import) +mpi4py\b`)
	python          = regexp.MustCompile(`^(python|pypy)[\d.]*t?$`)
)

// mpi4pyImporter returns the name of the script, module or command that Python is
// to run, if that itself imports mpi4py.
func mpi4pyImporter(path string, args []string) string {
	if !python.MatchString(filepath.Base(args[0])) {
		first, _, _ := strings.Cut(head(path, 256), "\n")
		if strings.HasPrefix(first, "#!") && strings.Contains(first, "python") && scriptImports(path) {
			return args[0]
		}
		return ""
	}
	for i := 1; i < len(args); i++ {
		arg, next := args[i], strings.Join(args[i+1:min(i+2, len(args))], "")
		switch {
		case arg == "-m" && strings.HasPrefix(next+".", "mpi4py."), arg == "-c" && mpi4pyInCommand.MatchString(next):
			return args[0] + " " + arg
		case arg == "-m", arg == "-c":
			return ""
		case arg == "-W", arg == "-X":
			i++
		case strings.HasPrefix(arg, "-"):
		case scriptImports(arg):
			return arg
		default:
			return ""
		}
	}
	return ""
}

func scriptImports(path string) bool { return mpi4pyInScript.MatchString(head(path, 1<<20)) }

// head returns the start of a regular file. To read a pipe would use it up.
func head(path string, limit int64) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, limit)) // what cannot be read is no evidence
	return string(text)
}
