package modelfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
)

// Package json would put U+FFFD in place of the byte, and so change a token or a template.
func TestJSONInACodePageIsRefused(t *testing.T) {
	path := modelfiletest.Write(t, t.TempDir(), "a.json", []byte("[\n\"caf\xe9\"]"))
	modelfiletest.WantError(t, ReadJSON(path, 100, new([]string)), "a.json: line 2, column 5: the byte 0xE9")
}

func TestJSONMayHavePythonsInfinity(t *testing.T) {
	var got []any
	err := ReadJSON(modelfiletest.Write(t, t.TempDir(), "a.json", []byte(`["\" Infinity", Infinity]`)), 100, &got)
	if want := `[" Infinity map[__float__:Infinity]]`; err != nil || fmt.Sprint(got) != want {
		t.Errorf("got %v, %v; want %s", got, err, want)
	}
}

func FuzzSpellInfinity(f *testing.F) {
	f.Add([]byte(`{"a\\": "Infinity\""}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if got := spellInfinity(text); json.Valid(text) && !bytes.Equal(got, text) {
			t.Errorf("valid JSON became %q", got)
		}
	})
}
