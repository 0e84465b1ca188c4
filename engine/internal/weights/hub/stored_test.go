package hub

import (
	"os"
	"path/filepath"
	"testing"
)

// The first release downloaded testdata/stored. Never write it again: a new format
// gets a new sample beside it.
func TestStoredDownloadsStillServe(t *testing.T) {
	files := map[string]string{"config.json": config, "tokenizer.json": "{}", "model.safetensors": "weights", "model-Q8_0.gguf": "quantised"}
	for _, offline := range []bool{true, false} {
		m := newMock(t, files)
		m.offline = offline
		if err := os.CopyFS(m.cacheDir, os.DirFS("testdata/stored")); err != nil {
			t.Fatal(err)
		}
		dir, err := m.resolve(t.Context(), model, true, nil)
		if err != nil {
			t.Fatal(err)
		}
		if path, err := m.resolve(t.Context(), model+":Q8_0", true, nil); err != nil || path != filepath.Join(dir, "model-Q8_0.gguf") {
			t.Errorf("got %s and error %v", path, err)
		}
		for name, want := range files {
			if got, err := os.ReadFile(filepath.Join(dir, name)); string(got) != want {
				t.Errorf("%s holds %q, with error %v", name, got, err)
			}
		}
		if len(m.downloads) > 0 {
			t.Errorf("downloaded %q again", m.downloads)
		}
	}
}
