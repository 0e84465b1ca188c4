package modelfile

import (
	"testing"

	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
)

// Package json would put U+FFFD in place of the byte, and so change a token or a template.
func TestJSONInACodePageIsRefused(t *testing.T) {
	path := modelfiletest.Write(t, t.TempDir(), "a.json", []byte("[\n\"caf\xe9\"]"))
	modelfiletest.WantError(t, ReadJSON(path, 100, new([]string)), "a.json: line 2, column 5: the byte 0xE9")
}
