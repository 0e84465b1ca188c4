//go:build mpi

package mpi

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

// scalapack runs one of ScaLAPACK's tests as Debian built it for MPICH, and returns what it
// printed. They end with status 0 whatever they find.
func scalapack(t *testing.T, name, input string, flags ...string) string {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/*/scalapack/mpich-tests/" + name)
	if len(found) == 0 {
		need.Skip(t, "needs Debian's scalapack-mpi-test")
	}
	job := launch(t, 4, append(flags, found[0])...)
	job.Dir = t.TempDir()
	if err := os.Symlink(filepath.Join(filepath.Dir(found[0]), input), filepath.Join(job.Dir, input)); err != nil {
		t.Fatal(err)
	}
	return succeeds(t, job)
}

// total adds up the numbers that a pattern's group matches.
func total(pattern, text string) (sum int) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		n, _ := strconv.Atoi(match[1])
		sum += n
	}
	return sum
}

func TestScaLAPACKSolvers(t *testing.T) {
	for _, c := range []struct {
		name, input string
		cases       int
		flags       []string
	}{
		{name: "xdlu", input: "LU.dat", cases: 240},
		{name: "xsqr", input: "QR.dat", cases: 352},
		{name: "xzinv", input: "INV.dat", cases: 320},
		{name: "xdls", input: "LS.dat", cases: 1152},
		{name: "xdsep", input: "SEP.dat", cases: 108},
		{name: "xcnep", input: "NEP.dat", cases: 42},
		{name: "xzgblu", input: "BLU.dat", cases: 24, flags: []string{"--links", "tcp"}},
		{name: "xdhrd", input: "HRD.dat", cases: 48, flags: []string{"--links", "tcp"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			report := scalapack(t, c.name, c.input, c.flags...)
			passed := total(`(\d+) tests completed and passed`, report)
			if passed != c.cases || total(`(\d+) tests completed and failed`, report) > 0 || strings.Contains(report, "FAILED") {
				t.Errorf("%d of %d cases passed:\n%s", passed, c.cases, report)
			}
		})
	}
}

func TestScaLAPACKProducts(t *testing.T) {
	report := scalapack(t, "PBLAS/dpb3tst", "PDBLAS3TST.dat")

	// The summary has a row for each of eight routines: its cases, those passed, and those failed.
	passed, failed := total(`\| +PD\w+ +\d+ +(\d+)`, report), total(`\| +PD\w+ +\d+ +\d+ +(\d+)`, report)
	if passed != 8*16 || failed > 0 {
		t.Errorf("%d cases passed and %d failed:\n%s", passed, failed, report)
	}
}
