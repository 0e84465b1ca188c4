//go:build peers

package test

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

const embedder, reranker = "hf:sentence-transformers/all-MiniLM-L6-v2", "hf:cross-encoder/ms-marco-MiniLM-L6-v2"

func TestEncodersThroughMakersClients(t *testing.T) {
	python := need.Python(t, "openai", "ollama", "httpx")
	// The commands also download the models, without which the server would not know their kinds.
	run := func(args ...string) []string {
		command := exec.CommandContext(untilHung(t), bin, args...)
		command.Stdin = strings.NewReader("The sky is blue.\r\nBerlin has 3.7 million people.\n")
		out, err := command.Output()
		if err != nil {
			t.Fatalf("%v: %v", args, err)
		}
		return strings.Split(strings.TrimSpace(string(out)), "\n")
	}
	var vector []float32
	lines := run("launch", "-n", "2", "goclust", "embed", "-m", embedder, "--dimensions", "3", "-f", "-")
	if err := json.Unmarshal([]byte(lines[0]), &vector); err != nil || len(lines) != 2 || len(vector) != 3 {
		t.Errorf("embed prints %q", lines)
	}
	// Only rank 0 is given the query and the texts.
	lines = run("launch", "-n", "2", "goclust", "rerank", "-m", reranker, "-q", "How many live in Berlin?", "-p", "", "-p", "Berlin has 3.7 million people.")
	if !strings.HasSuffix(lines[0], "\tBerlin has 3.7 million people.") {
		t.Errorf("rerank prints %q", lines)
	}
	s := serveOn(t, 2, "-m", tinyModel(t), "--alias", "chat", "-m", embedder, "--alias", "vectors", "-m", reranker, "--alias", "ranks", "--api-key", apiKey)
	outside(t, python, "testdata/embedding_clients.py", s.url, apiKey)
	s.stop()
}
