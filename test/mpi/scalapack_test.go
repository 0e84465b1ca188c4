//go:build mpi

package mpi

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

// scalapack returns the command for one of ScaLAPACK's tests, as Debian built it for MPICH.
// Its status does not depend on what it finds.
func scalapack(t *testing.T, name string, flags ...string) *exec.Cmd {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/*/scalapack/mpich-tests/" + name)
	if len(found) == 0 {
		need.Skip(t, "needs Debian's scalapack-mpi-test")
	}
	job := launch(t, 4, append(flags, found[0])...)
	job.Dir = t.TempDir()
	inputs, _ := filepath.Glob(filepath.Join(filepath.Dir(found[0]), "*.dat"))
	for _, input := range inputs {
		if err := os.Symlink(input, filepath.Join(job.Dir, filepath.Base(input))); err != nil {
			t.Fatal(err)
		}
	}
	return job
}

// total adds up the numbers that a pattern's group matches.
func total(pattern, text string) (sum int) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		n, _ := strconv.Atoi(match[1])
		sum += n
	}
	return sum
}

// The tests of p?syevr are left out. They compare a variable that they never set with itself,
// and fail if the stack held a NaN there.
func TestScaLAPACKSolvers(t *testing.T) {
	for _, c := range []struct {
		name  string
		cases int
		flags []string
	}{
		{name: "xdlu", cases: 240},
		{name: "xsqr", cases: 352},
		{name: "xzinv", cases: 320},
		{name: "xdls", cases: 1152},
		{name: "xdsep", cases: 108},
		{name: "xcnep", cases: 42},
		{name: "xzgblu", cases: 24, flags: []string{"--links", "tcp"}},
		{name: "xdhrd", cases: 48, flags: []string{"--links", "tcp"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			report := succeeds(t, scalapack(t, c.name, c.flags...))
			passed := total(`(\d+) tests completed and passed`, report)
			if passed != c.cases || total(`(\d+) tests completed and failed`, report) > 0 || strings.Contains(report, "FAILED") {
				t.Errorf("%d of %d cases passed:\n%s", passed, c.cases, report)
			}
		})
	}
}

func TestScaLAPACKProducts(t *testing.T) {
	report := succeeds(t, scalapack(t, "PBLAS/dpb3tst"))

	// The summary has a row for each of eight routines: its cases, those passed, and those failed.
	passed, failed := total(`\| +PD\w+ +\d+ +(\d+)`, report), total(`\| +PD\w+ +\d+ +\d+ +(\d+)`, report)
	if passed != 8*16 || failed > 0 {
		t.Errorf("%d cases passed and %d failed:\n%s", passed, failed, report)
	}
}

// This tries every kind of message and reduction that ScaLAPACK makes, and last of all an abort.
func TestScaLAPACKMessages(t *testing.T) {
	report := fails(t, scalapack(t, "BLACS/xFbtest"), "MPI_Abort").stdout
	passed, failed := total(`(\d+) PASSED,`, report), total(`(\d+) FAILED\.`, report)
	if passed != 28618 || failed > 0 || regexp.MustCompile(`(?m)^ *FAILED`).MatchString(report) {
		t.Errorf("%d cases passed and %d failed:\n%s", passed, failed, report)
	}
}
