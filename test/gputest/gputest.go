// Package gputest helps the tests that carry the build tag "gpu". They run on the
// test double under "make test-cuda", and on real GPUs from "make gpu-bundle".
package gputest

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/internal/testkit/need"
	"github.com/goclust/goclust/ranks"
)

// Check ends the test at an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Need skips the test unless there is a GPU, and returns those that there are.
func Need(t testing.TB) []cuda.Info {
	t.Helper()
	all, err := cuda.Devices()
	if err != nil {
		need.Skip(t, "%v; or run make test-cuda", err)
	}
	return all
}

// Open returns a GPU until the test ends.
func Open(t testing.TB, ordinal int) *cuda.Device {
	t.Helper()
	d, err := cuda.Open(ordinal % len(Need(t)))
	Check(t, err)
	t.Cleanup(func() {
		if err := d.Close(); err != nil {
			t.Error(err)
		}
	})
	return d
}

// OnDouble reports whether the driver is the test double.
func OnDouble() bool { return os.Getenv("CUDA_DOUBLE") != "" }

// NeedDouble skips a test that makes the driver misbehave, on a real one.
func NeedDouble(t testing.TB) {
	t.Helper()
	if !OnDouble() {
		Need(t)
		t.Skip("needs the test double")
	}
}

// Nano is the variable that makes the double a Jetson Nano on JetPack 4.
func Nano() string { return "LD_LIBRARY_PATH=" + filepath.Join(os.Getenv("CUDA_DOUBLE"), "nano") }

const childVariable = "GPUTEST_CHILD"

// Alone reports true in a new process with more variables, where it runs this
// test again. In the first process it reports false once that has passed.
func Alone(t *testing.T, env ...string) bool {
	t.Helper()
	if os.Getenv(childVariable) != "" {
		return true
	}
	again(t, nil, env)
	return false
}

func again(t *testing.T, launcher, env []string) {
	t.Helper()
	self, err := os.Executable()
	Check(t, err)
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	command := append(launcher, self, "-test.v", "-test.timeout=5m", "-test.run="+pattern) //nolint:gocritic // launcher is ours
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Env = append(append(os.Environ(), childVariable+"=1"), env...)
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%s", err, out)
	}
}

// IsRank reports whether [Processes] started this process, which must then leave
// the driver alone until it has its variables.
func IsRank() bool { return os.Getenv("GOCLUST_RANK") != "" }

// Processes runs this test again as n processes under "goclust launch", and calls
// f in each. env, unless nil, gives a rank's further variables.
func Processes(t *testing.T, n int, env func(rank int) []string, f func(context.Context, *ranks.Comm) error) {
	t.Helper()
	if os.Getenv(childVariable) == "" {
		Need(t)
		again(t, []string{need.Program(t, "goclust"), "launch", "-n", strconv.Itoa(n), "--"}, nil)
		return
	}
	if env != nil {
		rank, _ := strconv.Atoi(os.Getenv("GOCLUST_RANK"))
		for _, variable := range env(rank) {
			name, value, _ := strings.Cut(variable, "=")
			t.Setenv(name, value)
		}
	}
	c, err := ranks.Join(t.Context(), nil)
	Check(t, err)
	if err = f(t.Context(), c); err != nil {
		c.Revoke(err)
	}
	Check(t, errors.Join(err, c.Close(t.Context())))
}

// Upload returns a copy of values on a GPU.
func Upload[T ranks.Element](t testing.TB, d *cuda.Device, values []T) ranks.View {
	t.Helper()
	v, err := cuda.Alloc[T](d, len(values))
	Check(t, err)
	Check(t, cuda.Copy(t.Context(), v, ranks.ViewOf(values)))
	return v
}

// Download returns the elements of a View, wherever it lies.
func Download[T ranks.Element](t testing.TB, v ranks.View) []T {
	t.Helper()
	values := make([]T, v.Len())
	Check(t, cuda.Copy(t.Context(), ranks.ViewOf(values), v))
	return values
}
