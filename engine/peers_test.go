//go:build peers

package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/offheap"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/weights/hub"
	"github.com/goclust/goclust/internal/testkit/llamacpp"
	"github.com/goclust/goclust/internal/testkit/need"
)

func transformers(t *testing.T, command, folder, argument string, tokens []int32) {
	t.Helper()
	ids, err := json.Marshal(tokens)
	if err != nil {
		t.Fatal(err)
	}
	python := need.Python(t, "torch", "transformers", "gguf")
	if out, err := exec.CommandContext(t.Context(), python, "testdata/reference.py", command, folder, argument, string(ids)).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

// checkAgainstFile holds a model to the logits in a file, at 1 and 3 ranks.
func checkAgainstFile(t *testing.T, model, logits string, tokens []int32, tolerance float64) {
	t.Helper()
	data, err := os.ReadFile(logits)
	if err != nil {
		t.Fatal(err)
	}
	var want [][]float64
	for row := range slices.Chunk(offheap.As[float32](data), len(data)/4/len(tokens)) {
		wide := make([]float64, len(row))
		for i, x := range row {
			wide[i] = float64(x)
		}
		want = append(want, wide)
	}
	feeds := []feed{{len(tokens) - 2, len(tokens) - 2}, {1, 1}, {1, 1}}
	for _, n := range []int{1, 3} {
		split := ""
		if strings.Contains(filepath.Base(model), "moe") || strings.Contains(filepath.Base(model), "mixtral") {
			split = "expert"
		}
		onRanks(t, n, model, Options{Context: len(tokens), Split: split}, func(ctx context.Context, m *Model) error {
			return checkLogits(ctx, m, tokens, feeds, want, tolerance)
		})
	}
}

func TestSmolLM2MatchesTransformers(t *testing.T) {
	dir, err := hub.Resolve(t.Context(), "hf:HuggingFaceTB/SmolLM2-135M-Instruct", nil)
	if err != nil {
		need.Skip(t, "needs the model: %v", err)
	}
	tokenizer, err := OpenTokenizer(t.Context(), dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	tokens := tokenizer.Encode("<|im_start|>user\nFour small boards sit on a shelf, joined by one switch. Each has 2 GB of memory, "+
		"and the model needs 4.1 GB. How can they run it together?<|im_end|>\n<|im_start|>assistant\nSplit every layer", nil)
	logits := filepath.Join(t.TempDir(), "logits")
	transformers(t, "logits", dir, logits, tokens)
	// The weights are exact in float32; the rounding is that of the 16-bit cache.
	checkAgainstFile(t, dir, logits, tokens, 5e-3)
}

const longRope = `"rope_scaling": {"type": "longrope", "short_factor": [1, 1.1, 1.2, 1.5, 2, 3], "long_factor": [1, 2, 4, 7, 9, 12]}`

var architectures = map[string]struct {
	settings string
	// llama.cpp leaves out these windows, and GGUF cannot say where Qwen's starts.
	notInLlamaCpp, notInGGUF bool
}{
	"llama3": {settings: `"model_type": "llama", "rope_theta": 500000.0, "tie_word_embeddings": true, "rope_scaling": {"rope_type": "llama3",
		"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64}`},
	"llama-linear": {settings: `"model_type": "llama", "rope_scaling": {"rope_type": "linear", "factor": 4.0}`},
	"mistral":      {settings: `"model_type": "mistral", "sliding_window": 24, "head_dim": 32`, notInLlamaCpp: true},
	"qwen2":        {settings: `"model_type": "qwen2"`},
	"qwen2-window": {settings: `"model_type": "qwen2", "use_sliding_window": true, "sliding_window": 20, "max_window_layers": 4`, notInGGUF: true},
	"qwen3-yarn": {settings: `"model_type": "qwen3", "head_dim": 32,
		"rope_scaling": {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 256}`},
	"gemma2": {settings: `"model_type": "gemma2", "head_dim": 32, "query_pre_attn_scalar": 32, "sliding_window": 24,
		"attn_logit_softcapping": 3.0, "final_logit_softcapping": 4.0`},
	"gemma2-scalar": {settings: `"model_type": "gemma2", "head_dim": 32, "query_pre_attn_scalar": 48`, notInGGUF: true},
	"gemma3": {settings: `"model_type": "gemma3_text", "head_dim": 32, "query_pre_attn_scalar": 32, "sliding_window": 24,
		"rope_scaling": {"rope_type": "linear", "factor": 8.0}`},
	"mixtral": {settings: `"model_type": "mixtral", "num_local_experts": 5, "num_experts_per_tok": 2`},
	"qwen3-moe": {settings: `"model_type": "qwen3_moe", "head_dim": 32, "num_experts": 12, "num_experts_per_tok": 4,
		"moe_intermediate_size": 64, "norm_topk_prob": true`},
	"qwen3-moe-unnormalised": {settings: `"model_type": "qwen3_moe", "num_experts": 6, "num_experts_per_tok": 3, "moe_intermediate_size": 32`, notInGGUF: true},
	"phi3-window":            {settings: `"model_type": "phi3", "sliding_window": 30`, notInLlamaCpp: true},
	"phi3-short":             {settings: `"model_type": "phi3", "partial_rotary_factor": 0.75, "original_max_position_embeddings": 512, ` + longRope},
	"phi3-long":              {settings: `"model_type": "phi3", "partial_rotary_factor": 0.75, "original_max_position_embeddings": 64, ` + longRope},
}

func TestArchitecturesMatchPeers(t *testing.T) {
	var configs []string
	for name, a := range architectures {
		configs = append(configs, fmt.Sprintf(`%q: {%s, "vocab_size": %d, "hidden_size": 96, "intermediate_size": 128,
			"num_hidden_layers": 7, "num_attention_heads": 6, "num_key_value_heads": 2, "max_position_embeddings": 1024,
			"initializer_range": 0.1, "pad_token_id": 0, "eos_token_id": 2}`, name, a.settings, checkpointtest.Vocab))
	}
	dir, tokens := t.TempDir(), randomTokens(150)
	transformers(t, "random", dir, "{"+strings.Join(configs, ",")+"}", tokens)
	vocabulary, err := os.ReadFile(filepath.Join(checkpointtest.WriteFolder(t, checkpointtest.Spec{}), "tokenizer.json"))
	if err != nil {
		t.Fatal(err)
	}
	for name, a := range architectures {
		t.Run(name, func(t *testing.T) {
			folder := filepath.Join(dir, name)
			if err := os.WriteFile(filepath.Join(folder, "tokenizer.json"), vocabulary, 0o600); err != nil {
				t.Fatal(err)
			}
			// Here both sides round: transformers computes its angles in float32.
			checkAgainstFile(t, folder, folder+".logits", tokens, 10*float32Error)
			if a.notInGGUF {
				return
			}
			checkAgainstFile(t, folder+".gguf", folder+".logits", tokens, 10*float32Error)
			if !a.notInLlamaCpp {
				checkAgainstLlamaCpp(t, folder+".gguf")
			}
		})
	}
	t.Run("gemma3-as-published", func(t *testing.T) {
		gemma := filepath.Join(dir, "gemma3")
		// Google's tokenizer has one token more than the 1B's embedding has rows.
		extra := fmt.Sprintf(`{"added_tokens_decoder": {"%d": {"content": "<image_soft_token>", "special": true}}}`, checkpointtest.Vocab)
		for _, folder := range []string{gemma + "-vision", gemma + "-vision-renamed"} {
			for name, content := range map[string][]byte{"tokenizer.json": vocabulary, "tokenizer_config.json": []byte(extra)} {
				if err := os.WriteFile(filepath.Join(folder, name), content, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			checkAgainstFile(t, folder, gemma+"-vision.logits", tokens, 10*float32Error)
		}
		checkAgainstFile(t, gemma+"-ollama.gguf", gemma+".logits", tokens, 10*float32Error)
	})
}

// checkAgainstLlamaCpp compares perplexities on one chunk of random letters.
func checkAgainstLlamaCpp(t *testing.T, model string) {
	t.Helper()
	const chunk = 256
	rng, text, path := rand.New(rand.NewPCG(1, 1)), make([]byte, 2*chunk), filepath.Join(t.TempDir(), "text")
	for i := range text {
		text[i] = byte('a' + rng.IntN(26))
	}
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	size := fmt.Sprint(chunk)
	want := llamacpp.Perplexity(t, "-m", model, "-f", path, "-c", size, "-b", size, "--chunks", "1", "-t", "1", "-fa", "off", "-ctk", "f32", "-ctv", "f32")
	onRanks(t, 3, model, Options{Context: chunk}, func(ctx context.Context, m *Model) error {
		scores, err := m.Score(ctx, m.Encode(string(text))[:chunk], chunk/2+1)
		mean := 0.0
		for _, s := range scores {
			mean -= s / float64(len(scores))
		}
		if got := math.Exp(mean); !(math.Abs(got/want-1) < 1e-3) {
			t.Errorf("the perplexity is %g, and %g in llama.cpp", got, want)
		}
		return err
	})
}
