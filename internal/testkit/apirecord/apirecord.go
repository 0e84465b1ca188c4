// Package apirecord compares what the code offers with the record in api/, where
// each line is a feature that every later release must keep.
package apirecord

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

// Check fails a test unless the file api/NAME lists exactly these features. Under
// "make api" it records those that are new. It drops one only if the changelog has
// that very change.
func Check(t testing.TB, name string, features []string) {
	t.Helper()
	changelog, err := os.ReadFile(filepath.Join(need.Root(t), "CHANGELOG.md"))
	if err != nil {
		t.Fatal(err)
	}
	if err := compare(filepath.Join(need.Root(t), "api", name), lines(string(changelog)), features, os.Getenv("API_RECORD") == "add"); err != nil {
		t.Errorf("api/%s: %v", name, err)
	}
}

func compare(path string, changelog, features []string, add bool) error {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	recorded := lines(string(text))
	features = slices.Compact(slices.Sorted(slices.Values(features)))
	promised := slices.DeleteFunc(slices.Clone(recorded), func(line string) bool { return replaced(line, changelog, features) })
	gone, added := marked("-", promised, features), marked("+", features, promised)
	switch {
	case gone != "":
		return fmt.Errorf("users may rely on what has gone or changed; keep it, or put the change in the changelog only if users gain by it:%s%s", gone, added)
	case len(features) == 0:
		return errors.New("no feature was found in the code; mend the test that looks for them")
	case added == "" && len(promised) == len(recorded):
		return nil
	case !add:
		return fmt.Errorf(`these are not recorded; if they are to stay for good, run "make api":%s`, added)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(strings.Join(features, "\n")+"\n"), 0o644)
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
}

// replaced reports whether a feature has gone, and the changelog has it as "- FEATURE"
// above a "+ FEATURE" that the code offers.
func replaced(feature string, changelog, features []string) bool {
	i := slices.Index(changelog, "- "+feature)
	if i < 0 || i+1 == len(changelog) || slices.Contains(features, feature) {
		return false
	}
	successor, ok := strings.CutPrefix(changelog[i+1], "+ ")
	return ok && slices.Contains(features, successor)
}

// marked lists the lines that are not among the others.
func marked(mark string, lines, others []string) string {
	var list strings.Builder
	for _, line := range lines {
		if !slices.Contains(others, line) {
			list.WriteString("\n" + mark + " " + line)
		}
	}
	return list.String()
}
