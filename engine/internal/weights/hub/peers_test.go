//go:build peers

package hub

import (
	"errors"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/goclust/goclust/engine/internal/models"
	"github.com/goclust/goclust/internal/testkit/need"
)

// python has huggingface_hub fetch files from the mock into its cache, and
// returns the snapshot's path.
func (m *mock) python(offline string, files ...string) string {
	m.t.Helper()
	command := exec.CommandContext(m.t.Context(), need.Python(m.t, "huggingface_hub"), append([]string{"testdata/download.py", repo}, files...)...)
	command.Env = append(os.Environ(), "HF_ENDPOINT="+m.server.URL, "HF_HOME="+m.t.TempDir(), "HF_HUB_CACHE="+m.cacheDir,
		"HF_HUB_OFFLINE="+offline, "HF_HUB_DISABLE_IMPLICIT_TOKEN=1", "HF_HUB_DISABLE_TELEMETRY=1", "HF_HUB_DISABLE_XET=1")
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		m.t.Fatalf("%v: %s", err, &complaints)
	}
	return strings.TrimSpace(string(output))
}

func TestPythonUsesOurCache(t *testing.T) {
	m := newMock(t, folderFiles())
	dir := m.mustGet(model)
	files := slices.Clone(m.downloads)
	m.wantDownloads(files...)
	for _, offline := range []string{"1", "0"} {
		if got := m.python(offline, files...); got != dir {
			t.Errorf("Python found %s, want %s", got, dir)
		}
	}
	m.wantDownloads()
}

func TestWeUsePythonsCache(t *testing.T) {
	m := newMock(t, folderFiles())
	files := slices.Sorted(maps.Keys(m.files))
	dir := m.python("0", files...)
	m.wantDownloads(files...)
	for _, m.offline = range []bool{true, false} {
		if got := m.mustGet(model); got != dir {
			t.Errorf("found %s, want %s", got, dir)
		}
	}
	m.wantDownloads()
}

func TestWeWaitForPythonsLock(t *testing.T) {
	m := oneFile(t)
	waiting, result := make(chan struct{}), make(chan error, 1)
	m.intercept = func(_ http.ResponseWriter, r *http.Request) bool {
		// Python holds the lock while it asks for the content.
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, weights) && r.UserAgent() != "goclust" {
			go func() {
				release := sync.OnceFunc(func() { close(waiting) })
				defer release()
				_, err := m.resolve(t.Context(), model, true, func(string, int64, int64) { release() })
				result <- err
			}()
			<-waiting
		}
		return false
	}
	m.python("0", weights)
	if err := <-result; err != nil {
		t.Fatal(err)
	}
	m.wantDownloads(weights)
}

func TestARealModelDownloads(t *testing.T) {
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	dir, err := Resolve(t.Context(), "hf:HuggingFaceTB/SmolLM2-135M-Instruct", nil)
	if _, away := errors.AsType[*transient](err); away {
		need.Skip(t, "needs the hub: %v", err)
	}
	if err != nil {
		t.Fatal(err)
	}
	c, p, err := models.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if c.Name != "HuggingFaceTB/SmolLM2-135M-Instruct" || len(p.Layers) != 30 || p.Width != 576 || c.Has("output.weight") {
		t.Errorf("got %+v", p)
	}
	if tok, err := c.Tokenizer(); err != nil || tok.Size() != p.Vocab {
		t.Errorf("the tokenizer is missing or incomplete: %v", err)
	}
}
