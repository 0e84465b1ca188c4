//go:build mpi

package mpi

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

// found returns what a pattern captures in the files that a glob names.
func found(t *testing.T, glob, pattern string) (captures []string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(need.Root(t), glob))
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(read(t, path), -1) {
			captures = append(captures, m[1])
		}
	}
	if len(captures) == 0 {
		t.Fatalf("nothing in %s matches %s", glob, pattern)
	}
	return captures
}

func TestTheManualListsWhatIsMissing(t *testing.T) {
	table := found(t, "docs/mpi-library.md", `(?s)\| Missing \|(.*?)\n\n`)[0]
	patterns := regexp.MustCompile(`MPIX?_[\w*]+`).FindAllString(table, -1)
	covered := found(t, "cmd/libmpi/internal/calls/*/entries.go", `Serve\("(\w+)"`)
	for _, line := range found(t, "cmd/libmpi/internal/table/calls/*.txt", `(?m)^(MPI.*)$`) {
		name, _, _ := strings.Cut(line, "(")
		listed := slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(pattern, name)
			return matches
		})
		if !strings.HasSuffix(line, " front") && listed == slices.Contains(covered, name) {
			t.Errorf("%s is listed as missing: %t, and covered: %[2]t", name, listed)
		}
	}
}
