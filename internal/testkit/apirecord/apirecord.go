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
// "make api" it records those that are new, but never drops one.
func Check(t testing.TB, name string, features []string) {
	t.Helper()
	if err := compare(filepath.Join(need.Root(t), "api", name), features, os.Getenv("API_RECORD") == "add"); err != nil {
		t.Errorf("api/%s: %v", name, err)
	}
}

func compare(path string, features []string, add bool) error {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	features = slices.Compact(slices.Sorted(slices.Values(features)))
	gone, added := marked("-", recorded, features), marked("+", features, recorded)
	switch {
	case gone != "":
		return fmt.Errorf("users may rely on what has gone or changed; keep it, and add the new beside it:%s%s", gone, added)
	case len(features) == 0:
		return errors.New("no feature was found in the code; mend the test that looks for them")
	case added == "":
		return nil
	case !add:
		return fmt.Errorf(`these are not recorded; if they are to stay for good, run "make api":%s`, added)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(strings.Join(features, "\n")+"\n"), 0o644)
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
