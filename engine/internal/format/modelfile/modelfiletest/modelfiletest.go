// Package modelfiletest holds what the tests of the model readers share.
package modelfiletest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Write saves a file and the folders above it, and returns its path.
func Write(t testing.TB, dir, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// Read returns a file's content.
func Read(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// WantError fails the test unless err is one short line that holds every phrase.
func WantError(t testing.TB, err error, phrases ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", phrases)
	}
	text := err.Error()
	if strings.ContainsAny(text, "\r\n\x1b") || len(text) > 2000 {
		t.Errorf("the error is not one short line: %.2000q", text)
	}
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("the error lacks %q: %s", phrase, text)
		}
	}
}
