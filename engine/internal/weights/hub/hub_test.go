package hub

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
)

func folderFiles() map[string]string {
	return map[string]string{
		"config.json": config, "tokenizer.json": "{}", "tokenizer_config.json": "{ }",
		"model.safetensors.index.json": `{"weight_map": {"a": "model-1.safetensors", "b": "model-2.safetensors", "c": "model-1.safetensors"}}`,
		"model-1.safetensors":          "first", "model-2.safetensors": "second",
		"consolidated.safetensors": "again", "pytorch_model.bin": "and again", "onnx/model.onnx": "once more", "README.md": "words",
	}
}

func TestTheCacheHasTheUsualLayout(t *testing.T) {
	const name = "Q8_0/a 100%#?.gguf"
	m := newMock(t, map[string]string{name: large})
	t.Setenv("HF_ENDPOINT", m.server.URL)
	t.Setenv("HF_HUB_CACHE", m.cacheDir)
	t.Setenv("HF_HUB_OFFLINE", "0")
	t.Setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
	var reports []int64
	path, err := Resolve(t.Context(), model, func(file string, done, total int64) {
		if file != name || total != int64(len(large)) {
			t.Errorf("progress of %s, of %d bytes", file, total)
		}
		reports = append(reports, done)
	})
	if err != nil {
		t.Fatal(err)
	}
	m.wantWeights(path)
	if len(reports) < 4 || !slices.IsSorted(reports) || slices.Index(reports, int64(len(large))) != len(reports)-1 {
		t.Errorf("the progress was %v", reports)
	}

	dir, hash := filepath.Join(m.cacheDir, "models--owner--model"), describeFile(name, large).hash
	if target, err := os.Readlink(path); path != filepath.Join(dir, "snapshots", m.commit, name) || target != "../../../blobs/"+hash {
		t.Errorf("%s links to %s, %v", path, target, err)
	}
	if ref := modelfiletest.Read(t, filepath.Join(dir, "refs", "main")); string(ref) != m.commit || len(m.blobs()) != 1 {
		t.Errorf("main is %q and the blobs are %q", ref, m.blobs())
	}
}

func TestAFolderGetsOnlyWhatItNeeds(t *testing.T) {
	m := newMock(t, folderFiles())
	if _, err := m.resolve(t.Context(), model, false, nil); err != nil {
		t.Fatal(err)
	}
	m.wantDownloads("config.json", "tokenizer.json", "tokenizer_config.json")
	dir := m.mustGet(model)
	m.wantDownloads("model.safetensors.index.json", "model-1.safetensors", "model-2.safetensors")
	if got := modelfiletest.Read(t, filepath.Join(dir, "model-2.safetensors")); string(got) != "second" {
		t.Errorf("the second shard holds %q", got)
	}
	if again := m.mustGet(model + ":model-2.safetensors"); again != dir {
		t.Errorf("a shard resolves to %s", again)
	}
	m.wantDownloads()
}

func TestAnUnusableFolderIsRefusedBeforeItsWeights(t *testing.T) {
	files := folderFiles()
	files["config.json"] = `{"model_type": "mamba"}`
	m := newMock(t, files)
	_, err := m.get(model)
	modelfiletest.WantError(t, err, model, `architecture "mamba"`)
	m.wantDownloads("config.json", "tokenizer.json", "tokenizer_config.json")

	files = folderFiles()
	delete(files, "tokenizer.json")
	_, err = newMock(t, files).get(model)
	modelfiletest.WantError(t, err, `lacks "tokenizer.json"`)
}

func TestANewCommitReusesUnchangedFiles(t *testing.T) {
	m := newMock(t, folderFiles())
	old := m.mustGet(model)
	m.mu.Lock()
	m.commit, m.files["model-2.safetensors"], m.downloads = strings.Repeat("b", 40), "retrained", nil
	m.mu.Unlock()
	latest := m.mustGet(model)
	m.wantDownloads("model-2.safetensors")
	m.offline = true
	if cached := m.mustGet(model); latest == old || cached != latest {
		t.Errorf("got %s, then %s, then offline %s", old, latest, cached)
	}
}

func TestTheCacheServesWithoutTheHub(t *testing.T) {
	m := newMock(t, folderFiles())
	m.offline = true
	_, err := m.get(model)
	modelfiletest.WantError(t, err, "HF_HUB_OFFLINE", m.cacheDir)
	m.wantRequests(0)

	m.offline = false
	dir := m.mustGet(model)
	for name, fault := range map[string]func(){
		"failing":     func() { m.answer("", always, status(http.StatusBadGateway)) },
		"captive":     func() { m.answer("", always, text("<html>Sign in to the Wi-Fi")) },
		"unreachable": m.server.Close,
	} {
		fault()
		if got := m.mustGet(model); got != dir {
			t.Errorf("with the hub %s, got %s", name, got)
		}
	}

	if err := os.Remove(m.cache().blob(describeFile("model-2.safetensors", "second"))); err != nil {
		t.Fatal(err)
	}
	_, err = m.get(model)
	modelfiletest.WantError(t, err, model, "the connection to "+m.endpoint.Host+" failed")
}

func TestRefusalsSayWhatToDo(t *testing.T) {
	listing := func(hash string, size int64) http.HandlerFunc {
		return text(fmt.Sprintf(`[{"type": "file", "path": %q, "lfs": {"oid": %q, "size": %d}}]`, weights, hash, size))
	}
	for name, c := range map[string]struct {
		part     string
		handler  http.HandlerFunc
		requests int
		want     string
	}{
		"unknown":       {"", status(http.StatusUnauthorized), 1, "check the name, and set HF_TOKEN"},
		"overloaded":    {"", status(http.StatusServiceUnavailable), maxAttempts, "503 Service Unavailable; try again later"},
		"captive":       {"", text("<html>\nSign in"), 1, `answered with "<html>\nSign in"`},
		"gated":         {"/resolve/", status(http.StatusForbidden, "X-Error-Code", "GatedRepo"), 3, "accept its terms"},
		"hidden hash":   {"/tree/", listing(strings.Repeat("*", 64), 1), 2, "accept its terms"},
		"path as hash":  {"/tree/", listing("../../outside", 1), 2, `checksum "../../outside"`},
		"negative size": {"/tree/", listing(strings.Repeat("0", 64), -1), 2, "size -1"},
		"too large":     {"/tree/", listing(strings.Repeat("0", 64), 1<<62), 2, "larger disk"},
		"path as sha":   {"/revision/", text(`{"sha": "../../outside"}`), 1, `"../../outside" as the latest commit`},
		"odd range":     {"/resolve/", status(http.StatusPartialContent, "Content-Range", "bytes 7-8/9"), 3, "sent the range"},
		"endless pages": {"/tree/", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Link", `<?cursor=0>; rel="next"`)
			fmt.Fprint(w, "[]")
		}, 1 + maxPages, "100 pages"},
	} {
		t.Run(name, func(t *testing.T) {
			m := oneFile(t)
			m.answer(c.part, always, c.handler)
			_, err := m.get(model)
			modelfiletest.WantError(t, err, model, c.want)
			m.wantRequests(c.requests)
			if blobs := m.blobs(); len(blobs) != 0 {
				t.Errorf("left %q", blobs)
			}
		})
	}
}

func TestNamesCannotLeaveTheCache(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside.gguf")
	m := newMock(t, map[string]string{"../../../outside.gguf": "x", outside: "x", `..\outside.gguf`: "x", "a\x1b.gguf": "x"})
	_, err := m.get(model)
	modelfiletest.WantError(t, err, "neither a GGUF file")
	m.wantDownloads()

	files := folderFiles()
	files["model.safetensors.index.json"] = `{"weight_map": {"a": "../../../outside.safetensors"}}`
	_, err = newMock(t, files).get(model)
	modelfiletest.WantError(t, err, "not a file in the model's folder")
}

func TestTheTokenGoesOnlyToTheHub(t *testing.T) {
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); got != "" {
			t.Errorf("the storage host received %q", got)
		}
		sendPart(chunkBytes)(w, r)
	}))
	defer storage.Close()
	m := oneFile(t)
	m.token = "hf_test"
	m.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.Header.Get("Authorization") != "Bearer hf_test":
			w.WriteHeader(http.StatusUnauthorized)
		case strings.Contains(r.URL.Path, "/resolve/"):
			http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
		case r.URL.Path == "/moved":
			http.Redirect(w, r, storage.URL+"/blob?signature=private", http.StatusFound)
		default:
			return false
		}
		return true
	}
	m.wantWeights(m.mustGet(model))

	storage.Close()
	m.cacheDir = t.TempDir()
	_, err := m.get(model)
	modelfiletest.WantError(t, err, "the connection to "+storage.Listener.Addr().String()+" failed")
	if strings.Contains(err.Error(), "private") {
		t.Errorf("the error shows the signature: %v", err)
	}
}
