package modelfile

import (
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
)

func TestOpenNamesStandIns(t *testing.T) {
	for content, want := range map[string]string{
		"": "empty",
		"version https://git-lfs.github.com/spec/v1\noid sha256:5af5\nsize 269060552\n": "git lfs pull",
		"<!doctype html>\n<html>":   "web page",
		"\ufeff\r\n<!DOCTYPE HTML>": "web page",
		`<html lang="en">`:          "web page",
	} {
		path := modelfiletest.Write(t, t.TempDir(), "model.gguf", []byte(content))
		_, _, err := Open(path)
		modelfiletest.WantError(t, err, path, want)
	}
}

func TestOpenDoesNotBlockOnAPipe(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.gguf")
	if _, _, err := Open(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an absent file gave %v", err)
	}
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	_, _, err := Open(path)
	modelfiletest.WantError(t, err, "not a regular file")
}

func TestReadJSONAsPeopleSaveIt(t *testing.T) {
	const text = "{\r\n\t\"name\": \"é▁\"\r\n}\r\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	for _, content := range []string{text, "\ufeff" + text, utf16} {
		var got struct{ Name string }
		if err := ReadJSON(modelfiletest.Write(t, t.TempDir(), "a.json", []byte(content)), 100, &got); err != nil || got.Name != "é▁" {
			t.Errorf("%q gave %q, %v", content, got.Name, err)
		}
	}
}

func TestReadJSONErrors(t *testing.T) {
	for content, want := range map[string]string{
		"{\n\"name\": \"a\",\n}":           "a.json:3: not valid JSON",
		"\ufeff":                           "a.json:1: not valid JSON",
		`{"name": 3}`:                      `"name" cannot be a JSON number`,
		`[]`:                               "cannot be a JSON array",
		`{"name": "a rather long string"}`: "over the limit of 30",
	} {
		var got struct {
			Name string `json:"name"`
		}
		modelfiletest.WantError(t, ReadJSON(modelfiletest.Write(t, t.TempDir(), "a.json", []byte(content)), 30, &got), want)
	}
}
