// Package ollamatest makes folders of models as Ollama leaves them.
package ollamatest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// A Store is such a folder.
type Store struct {
	Dir string
	t   testing.TB
}

// New returns an empty one, which OLLAMA_MODELS names for the rest of the test.
func New(t testing.TB) Store {
	s := Store{t.TempDir(), t}
	t.Setenv("OLLAMA_MODELS", s.Dir)
	t.Setenv("HOME", t.TempDir())
	return s
}

// Add writes the manifest HOST/NAMESPACE/MODEL/TAG. Each layer is a kind, such as "model",
// and then its content.
func (s Store) Add(manifest string, layers ...string) {
	s.t.Helper()
	list := []map[string]any{}
	for layer := range slices.Chunk(layers, 2) {
		sum := sha256.Sum256([]byte(layer[1]))
		s.Write(fmt.Sprintf("blobs/sha256-%x", sum), layer[1])
		list = append(list, map[string]any{"mediaType": "application/vnd.ollama.image." + layer[0], "digest": fmt.Sprintf("sha256:%x", sum), "size": len(layer[1])})
	}
	text, err := json.Marshal(map[string]any{"schemaVersion": 2, "layers": list})
	if err != nil {
		s.t.Fatal(err)
	}
	s.Write("manifests/"+manifest, string(text))
}

// Write saves any file.
func (s Store) Write(name, content string) {
	s.t.Helper()
	path := filepath.Join(s.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		s.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		s.t.Fatal(err)
	}
}
