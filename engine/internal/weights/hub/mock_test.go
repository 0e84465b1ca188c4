package hub

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	repo    = "owner/model"
	model   = "hf:" + repo
	weights = "model.gguf"
	config  = `{"model_type": "llama", "num_hidden_layers": 1, "hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2, "vocab_size": 8}`
)

// large is the content of the weights. It spans several chunks.
var large = func() string {
	content := make([]byte, 3*chunkBytes+17)
	for i, rng := 0, rand.New(rand.NewPCG(1, 1)); i < len(content); i++ {
		content[i] = byte(rng.Uint32())
	}
	return string(content)
}()

// mock is a hub on loopback with one repository, and a client's settings for it.
type mock struct {
	settings
	t      *testing.T
	server *httptest.Server

	mu        sync.Mutex
	commit    string
	files     map[string]string
	requests  int
	downloads []string // each file's name, and then its range if there is one
	// intercept may answer a request in the hub's place.
	intercept func(w http.ResponseWriter, r *http.Request) (answered bool)
}

func newMock(t *testing.T, files map[string]string) *mock {
	m := &mock{t: t, commit: strings.Repeat("a", 40), files: files}
	m.server = httptest.NewServer(m)
	t.Cleanup(m.server.Close)
	env := map[string]string{"HF_ENDPOINT": m.server.URL, "HF_HOME": t.TempDir(), "HF_HUB_ETAG_TIMEOUT": "60", "HF_HUB_DOWNLOAD_TIMEOUT": "60"}
	var err error
	if m.settings, err = readSettings(func(key string) string { return env[key] }); err != nil {
		t.Fatal(err)
	}
	m.firstPause = time.Millisecond
	return m
}

func oneFile(t *testing.T) *mock { return newMock(t, map[string]string{weights: large}) }

func describeFile(name, content string) file {
	if strings.HasSuffix(name, ".json") {
		return file{name, int64(len(content)), fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content)))}
	}
	return file{name, int64(len(content)), fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	commit, files, intercept := m.commit, m.files, m.intercept
	m.requests++
	path := strings.Replace(r.URL.Path, "/main", "/"+commit, 1)
	name, isDownload := strings.CutPrefix(path, "/"+repo+"/resolve/"+commit+"/")
	if isDownload && r.Method == http.MethodGet {
		m.downloads = append(m.downloads, strings.TrimSpace(name+" "+r.Header.Get("Range")))
	}
	m.mu.Unlock()

	content, exists := files[name]
	switch {
	case intercept != nil && intercept(w, r):
	case path == "/api/models/"+repo+"/revision/"+commit:
		fmt.Fprintf(w, `{"id": %q, "sha": %q}`, repo, commit)
	case path == "/api/models/"+repo+"/tree/"+commit:
		m.servePage(w, r, files)
	case isDownload && exists:
		w.Header().Set("X-Repo-Commit", commit)
		w.Header().Set("ETag", strconv.Quote(describeFile(name, content).hash))
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	default:
		http.NotFound(w, r)
	}
}

// servePage lists three files a page.
func (m *mock) servePage(w http.ResponseWriter, r *http.Request, files map[string]string) {
	cursor, _ := strconv.Atoi(r.URL.Query().Get("cursor"))
	names := slices.Sorted(maps.Keys(files))[cursor:]
	if len(names) > 3 {
		names = names[:3]
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?recursive=true&cursor=%d>; rel="next"`, m.server.URL, r.URL.Path, cursor+3))
	}
	entries := []map[string]any{}
	for _, name := range names {
		f := describeFile(name, files[name])
		entry := map[string]any{"type": "file", "path": name, "size": f.size, "oid": f.hash}
		if len(f.hash) == 64 {
			entry["oid"], entry["lfs"] = f.hash[:40], map[string]any{"oid": f.hash, "size": f.size, "pointerSize": 134}
		}
		entries = append(entries, entry)
	}
	if err := json.NewEncoder(w).Encode(entries); err != nil {
		m.t.Error(err)
	}
}

// answer has handler take the first requests whose path holds part.
func (m *mock) answer(part string, times int, handler http.HandlerFunc) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		m.mu.Lock()
		mine := times > 0 && strings.Contains(r.URL.Path, part)
		if mine {
			times--
		}
		m.mu.Unlock()
		if mine {
			handler(w, r)
		}
		return mine
	}
}

const always = 1 << 30

func status(code int, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(code)
	}
}

func text(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

// sendPart promises the rest of the weights and sends n bytes of it.
func sendPart(n int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		whole := httptest.NewRecorder()
		http.ServeContent(whole, r, "", time.Time{}, strings.NewReader(large))
		maps.Copy(w.Header(), whole.Header())
		w.WriteHeader(whole.Code)
		fmt.Fprintf(w, "%s", whole.Body.Next(n))
		w.(http.Flusher).Flush()
	}
}

func (m *mock) get(name string) (string, error) { return m.resolve(m.t.Context(), name, true, nil) }

func (m *mock) mustGet(name string) string {
	m.t.Helper()
	path, err := m.get(name)
	if err != nil {
		m.t.Fatal(err)
	}
	return path
}

func (m *mock) wantWeights(path string) {
	m.t.Helper()
	if !bytes.Equal(modelfiletest.Read(m.t, path), []byte(large)) {
		m.t.Errorf("%s has the wrong content", path)
	}
}

// wantDownloads checks what was asked for since the last call.
func (m *mock) wantDownloads(want ...string) {
	m.t.Helper()
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Equal(m.downloads, want) {
		m.t.Errorf("downloaded %q, want %q", m.downloads, want)
	}
	m.downloads = nil
}

// wantRequests checks how many requests came since the last call.
func (m *mock) wantRequests(want int) {
	m.t.Helper()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.requests != want {
		m.t.Errorf("%d requests, want %d", m.requests, want)
	}
	m.requests = 0
}

func (m *mock) cache() cache { return newCache(m.cacheDir, repo) }

func (m *mock) blobs() []string {
	names, err := filepath.Glob(filepath.Join(m.cache().dir, "blobs", "*"))
	if err != nil {
		m.t.Fatal(err)
	}
	return names
}
