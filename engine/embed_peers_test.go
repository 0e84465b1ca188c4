//go:build peers

package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/goclust/goclust/engine/internal/weights/hub"
	"github.com/goclust/goclust/internal/testkit/llamacpp"
	"github.com/goclust/goclust/internal/testkit/need"
)

// An expectation is what encoders.py writes: a vector or a score for each text.
type expectation struct {
	Query  string
	Texts  []string
	Tokens int
	Want   [][]float64
}

func runEncoders(t *testing.T, args ...string) {
	t.Helper()
	python := need.Python(t, "torch", "transformers", "gguf")
	if out, err := exec.CommandContext(t.Context(), python, append([]string{"testdata/encoders.py"}, args...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func readExpectation(t *testing.T, path string) (e expectation) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &e)
	}
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// results returns a vector, or one score, for each text.
func (e expectation) results(ctx context.Context, m *Model) (all [][]float32, tokens int, _ error) {
	if m.Describe().Kind == Embedding {
		got, err := m.Embed(ctx, EmbedRequest{Texts: e.Texts, Truncate: true})
		return got.Vectors, got.Tokens, err
	}
	got, err := m.Rerank(ctx, RerankRequest{Query: e.Query, Documents: e.Texts, Truncate: true})
	return slices.Collect(slices.Chunk(got.Scores, 1)), got.Tokens, err
}

// check allows each number to be off by a part of its vector's root mean square, or for a score of 1.
func (e expectation) check(t *testing.T, n int, model string, opts Options, tolerance float64) {
	t.Helper()
	t.Run(fmt.Sprint(filepath.Base(model), " on ", n, " ", opts.Split), func(t *testing.T) {
		onRanks(t, n, model, opts, func(ctx context.Context, m *Model) error {
			all, tokens, err := e.results(ctx, m)
			if err != nil || tokens != e.Tokens {
				return fmt.Errorf("read %d tokens of %d: %w", tokens, e.Tokens, err)
			}
			worst := 0.0
			for i, want := range e.Want {
				if len(all[i]) != len(want) {
					return fmt.Errorf("text %d has %d numbers, want %d", i, len(all[i]), len(want))
				}
				size := 1.0
				if len(want) > 1 {
					size = length(all[i]) / math.Sqrt(float64(len(want)))
				}
				for d, got := range all[i] {
					worst = max(worst, math.Abs(float64(got)-want[d])/size)
				}
			}
			t.Logf("off by %.2g", worst)
			if !(worst <= tolerance) {
				return fmt.Errorf("off by %.2g, over %.2g", worst, tolerance)
			}
			return nil
		})
	})
}

const encoderError = 1e-4

func TestMiniLMMatchesTransformers(t *testing.T) {
	for _, name := range []string{"sentence-transformers/all-MiniLM-L6-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"} {
		dir, err := hub.Resolve(t.Context(), "hf:"+name, nil)
		if err != nil {
			need.Skip(t, "needs the model: %v", err)
		}
		out := filepath.Join(t.TempDir(), "want.json")
		runEncoders(t, "expect", dir, out)
		readExpectation(t, out).check(t, 2, "hf:"+name, Options{}, encoderError)
	}
}

func TestEncodersMatchPeers(t *testing.T) {
	dir := t.TempDir()
	if *keptModels != "" {
		dir = filepath.Join(*keptModels, t.Name())
	}
	if _, err := os.Stat(filepath.Join(dir, "bert")); err != nil {
		runEncoders(t, "random", dir)
	}
	for name, layouts := range map[string][]string{
		"bert": {".gguf"}, "bert-dense": nil, "bert-ranker": nil, "roberta": {".gguf"}, "xlmr": {".gguf"}, "xlmr-ranker": {".gguf"},
		"nomic": {".gguf", "-published"}, "gemma": {".gguf", "-ollama.gguf"},
		"qwen3": {".gguf"}, "qwen3-reranker": {".gguf"}, "qwen3-reranker-tied": {".gguf"},
	} {
		base := filepath.Join(dir, name)
		e := readExpectation(t, base+".json")
		for _, layout := range append(layouts, "") {
			e.check(t, 1, base+layout, Options{Split: "auto"}, encoderError)
			e.check(t, 3, base+layout, Options{Split: "auto"}, encoderError)
			if strings.HasPrefix(name, "qwen3") {
				e.check(t, 3, base+layout, Options{Split: "tensor"}, encoderError)
				e.check(t, 3, base+layout, Options{Split: "pipeline"}, encoderError)
			}
		}
		if layouts != nil {
			// Its GELU comes from a table of 16-bit floats, and is the form with tanh.
			e.ofLlamaCpp(t, base+".gguf").check(t, 1, base+".gguf", Options{Split: "auto"}, 5e-3)
		}
	}
	if _, err := Describe(t.Context(), filepath.Join(dir, "bert-ranker.gguf")); err == nil || !strings.Contains(err.Error(), "pooler") {
		t.Errorf("a cross-encoder without its pooler: %v", err)
	}
	t.Run("LogitScore", func(t *testing.T) { checkLogitScore(t, filepath.Join(dir, "qwen3-reranker")) })
}

// checkLogitScore gives a copy of Qwen3's reranker that module, with the right answers and with others.
func checkLogitScore(t *testing.T, reranker string) {
	vocab, err := OpenLocalTokenizer(reranker)
	if err != nil {
		t.Fatal(err)
	}
	id := func(word string) int32 {
		tokens := vocab.Encode(word, nil)
		return tokens[len(tokens)-1]
	}
	for no, refused := range map[string]bool{fmt.Sprint(id("no")): false, fmt.Sprint(id("0")): true, "null": true} {
		dir := t.TempDir()
		err := errors.Join(os.CopyFS(dir, os.DirFS(reranker)), os.CopyFS(dir, fstest.MapFS{
			"modules.json":      {Data: []byte(`[{"type": "Transformer"}, {"path": "score", "type": "LogitScore"}]`)},
			"score/config.json": {Data: fmt.Appendf(nil, `{"true_token_id": %d, "false_token_id": %s}`, id("yes"), no)},
		}))
		if err != nil {
			t.Fatal(err)
		}
		if d, err := Describe(t.Context(), dir); refused != (err != nil) || !refused && d.Kind != Reranking {
			t.Errorf("against the token %s it is for %q, with the error %v", no, d.Kind, err)
		}
	}
}

// ofLlamaCpp returns what its server gives for the same texts.
func (e expectation) ofLlamaCpp(t *testing.T, model string) expectation {
	t.Helper()
	mode, path, body := "--embedding", "/v1/embeddings", map[string]any{"input": e.Texts}
	if len(e.Want[0]) == 1 {
		mode, path, body = "--reranking", "/v1/rerank", map[string]any{"query": e.Query, "documents": e.Texts}
	}
	var answer struct {
		Data, Results []struct {
			Index     int
			Embedding []float64
			Score     float64 `json:"relevance_score"`
		}
	}
	llamacpp.Ask(t, path, body, &answer, "-m", model, mode, "-t", "1", "-c", "512", "-np", "1", "-fa", "off", "--no-warmup")
	e.Want = make([][]float64, len(e.Texts))
	for _, item := range answer.Data {
		e.Want[item.Index] = item.Embedding
	}
	for _, item := range answer.Results {
		e.Want[item.Index] = []float64{item.Score}
	}
	return e
}
