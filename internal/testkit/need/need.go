// Package need lets a test ask for what a fresh clone may lack. The test
// skips and says why, except in CI, where everything must be there.
package need

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Skip ends a test that lacks something: a skip, or in CI a failure.
func Skip(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Root returns the folder that holds the module.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("the test does not run inside the module")
	return ""
}

// Shared returns the path of outside test data, kept in ../shared.
func Shared(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(t), "..", "shared", name)
	if _, err := os.Stat(path); err != nil {
		Skip(t, "needs the outside test data ../shared/%s", name)
	}
	return path
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Skip(t, "needs %s on PATH", name)
	}
	return path
}

// Python returns the interpreter that $PYTHON names, by default python3, if
// it has the modules.
func Python(t testing.TB, modules ...string) string {
	t.Helper()
	python := Program(t, cmp.Or(os.Getenv("PYTHON"), "python3"))
	const probe = "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))"
	if exec.CommandContext(t.Context(), python, append([]string{"-c", probe}, modules...)...).Run() != nil {
		Skip(t, "needs the Python modules %s; set PYTHON to an interpreter that has them", strings.Join(modules, ", "))
	}
	return python
}
