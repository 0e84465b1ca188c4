package test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
)

func TestSeveralModelsSurviveALostRank(t *testing.T) {
	t.Parallel()
	s := serveOn(t, 3, "-m", storiesModel(t), "-m", tinyModel(t), "--alias", "small,other", "--chat-template", "chatml", "--temp", "0", "--parallel", "8", "--retry-after", "50ms")
	ask := func(path, model string, want int) string {
		t.Helper()
		status, text := s.fetch(path, fmt.Sprintf(`{"model": %q, "prompt": "a", "messages": [{"role": "user", "content": "a"}], "max_tokens": 8}`, model))
		if status != want {
			t.Fatalf("%s of %s gives %d: %s", path, model, status, text)
		}
		_, text, _ = strings.Cut(text, `"choices"`)
		text, _, _ = strings.Cut(text, `"created"`)
		return text
	}
	if _, text := s.fetch("/api/ps", ""); !strings.Contains(text, `"models":[]`) {
		t.Errorf("before any request, %s", text)
	}
	before := ask("/v1/chat/completions", "small", http.StatusOK)
	ask("/v1/chat/completions", "stories260K-f32", http.StatusBadRequest) // the template is the other's
	ask("/v1/completions", "tiny", http.StatusNotFound)
	s.stories(func() { signalProcess(t, s.pids[1], syscall.SIGKILL) })
	for range 2 {
		if after := ask("/v1/chat/completions", "other", http.StatusOK); after != before {
			t.Errorf("%s became %s", before, after)
		}
		s.awaitWorkers(0, 2, 3)
	}
	s.stop()
}

func TestAModelMakesRoomForAnother(t *testing.T) {
	t.Parallel()
	model := tinyModel(t, "-context", "8192")
	s := serveOn(t, 2, "-m", model, "--alias", "a", "-m", model, "--alias", "b", "--ctx", "8192", "--memory", "50MiB")
	for _, name := range []string{"a", "b", "a"} {
		if status, text := s.fetch("/v1/completions", `{"prompt": "a", "max_tokens": 1, "model": "`+name+`"}`); status != http.StatusOK {
			t.Fatalf("%s gives %d: %s", name, status, text)
		}
	}
	s.stop()
	if log := s.stderr.String(); !strings.Contains(log, "unloaded a") || !strings.Contains(log, "unloaded b") {
		t.Errorf("the log is %s", log)
	}
}

func TestListingModelsAsksNothingOfTheHub(t *testing.T) {
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the hub was asked for %s", r.URL)
		http.NotFound(w, r)
	}))
	defer hub.Close()
	cache, commit := t.TempDir(), strings.Repeat("a", 40)
	t.Setenv("HF_ENDPOINT", hub.URL)
	t.Setenv("HF_HUB_CACHE", cache)
	t.Setenv("HF_HUB_OFFLINE", "0")
	t.Setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
	weights, err := os.ReadFile(tinyModel(t))
	if err != nil {
		t.Fatal(err)
	}
	repository := fstest.MapFS{"refs/main": {Data: []byte(commit)}, "snapshots/" + commit + "/tiny.gguf": {Data: weights}}
	if err := os.CopyFS(filepath.Join(cache, "models--owner--cached"), repository); err != nil {
		t.Fatal(err)
	}
	s := serveOn(t, 1, "-m", "hf:owner/cached", "-m", "hf:owner/absent")
	if _, text := s.fetch("/api/tags", ""); strings.Count(text, `"family":"llama"`) != 1 || !strings.Contains(text, "owner/absent") {
		t.Errorf("got %s", text)
	}
	s.stop()
}

func TestOnlyAnExactRepeatOfAModelIsDropped(t *testing.T) {
	t.Parallel()
	model := tinyModel(t)
	s := serveOn(t, 1, "-m", model, "-m", model, "-m", model, "--alias", "a", "-m", model, "--alias", "b", "-m", model, "--alias", "b")
	if _, text := s.fetch("/v1/models", ""); strings.Count(text, `"id":`) != 3 || !strings.Contains(text, `"id":"a"`) {
		t.Errorf("got %s", text)
	}
	s.stop()
}

func TestServeOverTLS(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // of a certificate for loopback, and a client that trusts it
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	asSaved := func(kind string, der []byte) string { // by Notepad
		return writeFile(t, []byte("\ufeff"+strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})), "\n", "\r\n")))
	}
	model, certificate := tinyModel(t), asSaved("CERTIFICATE", lender.Certificate().Raw)
	begin(t, goclust(t, "serve", "-m", model, "--listen", "0", "--tls-cert", certificate)).fails(1, "--tls-key")
	s := serveOn(t, 1, "-m", model, "--tls-cert", certificate, "--tls-key", asSaved("PRIVATE KEY", key))
	request, _ := http.NewRequestWithContext(untilHung(t), http.MethodPost, s.url+"/v1/completions", strings.NewReader(`{"prompt": "a", "stream": true}`))
	response, err := lender.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || response.TLS == nil {
		t.Errorf("%s gives %s", s.url, response.Status)
	}
	s.url = strings.Replace(s.url, "https", "http", 1)
	if status, text := s.fetch("/health", ""); status != http.StatusBadRequest || !strings.Contains(text, "HTTPS") {
		t.Errorf("plain HTTP gives %d: %s", status, text)
	}
	s.stop()
}
