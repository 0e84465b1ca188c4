package engine

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/ranks"
)

type countedWriter struct {
	http.ResponseWriter
	sent *atomic.Int64
}

func (w countedWriter) Write(p []byte) (int, error) {
	w.sent.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

// serveAsHub offers a folder's files as every repository, and counts the bytes that it sends.
func serveAsHub(t *testing.T, dir string) (sent *atomic.Int64) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, "*"))
	nested, _ := filepath.Glob(filepath.Join(dir, "*", "*"))
	var listing []map[string]any
	for _, path := range append(paths, nested...) {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			continue
		}
		name := strings.TrimPrefix(path, dir+"/")
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		listing = append(listing, map[string]any{"type": "file", "path": name, "size": len(content), "oid": fmt.Sprintf("%x", sha256.Sum256(content))})
	}
	commit := strings.Repeat("1", 40)
	sent = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.Contains(r.URL.Path, "/resolve/"):
			_, name, _ := strings.Cut(r.URL.Path, commit)
			http.ServeFile(countedWriter{w, sent}, r, filepath.Join(dir, name))
		case strings.Contains(r.URL.Path, "/tree/"):
			_ = json.NewEncoder(w).Encode(listing) // the client would miss it
		default:
			fmt.Fprintf(w, `{"sha":%q}`, commit)
		}
	}))
	t.Cleanup(server.Close)
	for name, value := range map[string]string{"HF_ENDPOINT": server.URL, "HF_HUB_CACHE": t.TempDir(), "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"} {
		t.Setenv(name, value)
	}
	return sent
}

func planAlone(t *testing.T, name string) Placement {
	t.Helper()
	c, err := ranks.Join(t.Context(), &ranks.Config{Size: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close(t.Context())
	p, err := Plan(t.Context(), c, name, &Options{Threads: 1, Memory: 256 << 20})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAPlanNeedsOnlyTheHubsHeaders(t *testing.T) {
	spec := checkpointtest.Spec{Layers: 2, Width: 128, FeedForward: 512, Heads: 4, KVHeads: 4}
	inGGUF, inFolder := checkpointtest.WriteGGUF(t, spec), checkpointtest.WriteFolder(t, spec)
	for local, weights := range map[string]string{inGGUF: inGGUF, inFolder: filepath.Join(inFolder, "model.safetensors")} {
		sent, temporary := serveAsHub(t, filepath.Dir(weights)), t.TempDir()
		t.Setenv("TMPDIR", temporary)
		got, want := planAlone(t, "hf:some/model"), planAlone(t, local)
		if got.Shares[0].WeightBytes != want.Shares[0].WeightBytes || got.Context != want.Context || got.DecodeTPS <= 0 {
			t.Errorf("from the headers %+v; from the files %+v", got, want)
		}
		info, err := os.Stat(weights)
		if err != nil {
			t.Fatal(err)
		}
		if got.DownloadBytes != info.Size() || sent.Load() > info.Size()/8 {
			t.Errorf("of %d bytes, %d are to be downloaded and %d were", info.Size(), got.DownloadBytes, sent.Load())
		}
		if left, _ := os.ReadDir(temporary); len(left) > 0 {
			t.Errorf("%v is left behind", left)
		}
		if _, err := Describe(t.Context(), "hf:some/model"); err == nil {
			t.Error("the outline is taken for the model")
		}
	}
}
