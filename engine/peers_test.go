//go:build peers

package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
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
	"github.com/goclust/goclust/engine/internal/format/gguf"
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

// checkAgainstFile holds a model to the logits in a file.
func checkAgainstFile(t *testing.T, model, logits string, tokens []int32, tolerance float64) {
	t.Helper()
	data, err := os.ReadFile(logits)
	if err != nil {
		t.Fatal(err)
	}
	checkEverySplit(t, model, logitRows(data, len(tokens)), tokens, tolerance)
}

// logitRows widens the float32 logits after some number of tokens.
func logitRows(data []byte, tokens int) (rows [][]float64) {
	for row := range slices.Chunk(offheap.As[float32](data), len(data)/4/tokens) {
		rows = append(rows, widened(row))
	}
	return rows
}

// checkEverySplit holds a model to some logits, on one rank and on three, and the splits
// that sum nothing to the bits of one rank.
func checkEverySplit(t *testing.T, model string, want [][]float64, tokens []int32, tolerance float64) {
	t.Helper()
	name, feeds := filepath.Base(model), []feed{{len(tokens) - 2, len(tokens) - 2}, {1, 1}, {1, 1}}
	// A prompt that needs only its last logits may take a shorter way.
	asInChat := []feed{{len(tokens) / 2, 1}, {1, 1}, {len(tokens) - len(tokens)/2 - 1, 1}}
	check := func(n int, opts Options, want [][]float64, tolerance float64) {
		t.Run(fmt.Sprintf("%s on %d by %s within %.2g", name, n, opts.Split, tolerance), func(t *testing.T) {
			opts.Context = len(tokens)
			onRanks(t, n, model, opts, func(ctx context.Context, m *Model) error {
				return cmp.Or(checkLogits(ctx, m, tokens, feeds, want, tolerance), checkLogits(ctx, m, tokens, asInChat, want, tolerance))
			})
		})
	}
	check(1, Options{Split: "tensor"}, want, tolerance)
	check(3, Options{Split: "tensor"}, want, tolerance)
	if hasExperts(t, model) {
		check(3, Options{Split: "expert"}, want, tolerance)
	}
	alone := logitsAlone(t, model, Options{Context: len(tokens)}, tokens)
	check(3, Options{Split: "pipeline"}, alone, exactly)
	check(3, Options{Split: "tensor", Reproducible: true}, alone, exactly)
}

// checkLayouts holds some of the layouts that writeModels gave a model to transformers. A
// layout is what follows the model's path: "" for the folder, ".gguf", "-published".
func checkLayouts(t *testing.T, base string, tokens []int32, layouts ...string) {
	t.Helper()
	for _, layout := range layouts {
		stem, isFile := strings.CutSuffix(base+layout, ".gguf")
		if !isFile {
			addTokenizer(t, stem)
		}
		if _, err := os.Stat(stem + ".logits"); err != nil {
			stem = base
		}
		// Here both sides round: transformers computes its angles in float32.
		checkAgainstFile(t, base+layout, stem+".logits", tokens, 10*float32Error)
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
	for name, a := range architectures {
		t.Run(name, func(t *testing.T) {
			folder := filepath.Join(dir, name)
			checkLayouts(t, folder, tokens, "")
			if a.notInGGUF {
				return
			}
			checkLayouts(t, folder, tokens, ".gguf")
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
			addTokenizer(t, folder)
			if err := os.WriteFile(filepath.Join(folder, "tokenizer_config.json"), []byte(extra), 0o600); err != nil {
				t.Fatal(err)
			}
			checkAgainstFile(t, folder, gemma+"-vision.logits", tokens, 10*float32Error)
		}
		checkAgainstFile(t, gemma+"-ollama.gguf", gemma+".logits", tokens, 10*float32Error)
	})
}

// longPrompt is longer than two pages of the cache, and than two of any window here.
const longPrompt = 330

var keptModels = flag.String("keep-models", "", "keep each test's random models in this folder, and use those that are there")

// writeModels has transformers write a model for each name. Its own settings override the common ones, and null removes one.
func writeModels(t *testing.T, common string, settings map[string]string, tokens []int32) (dir string) {
	t.Helper()
	var configs []string
	for name, own := range settings {
		configs = append(configs, fmt.Sprintf(`%q: {"vocab_size": %d, "max_position_embeddings": 1024,
			"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2, %s, %s}`, name, checkpointtest.Vocab, common, own))
	}
	dir = t.TempDir()
	if *keptModels != "" {
		dir = filepath.Join(*keptModels, t.Name())
		if _, err := os.Stat(dir); err == nil {
			return dir
		}
	}
	transformers(t, "random", dir, "{"+strings.Join(configs, ",")+"}", tokens)
	return dir
}

const (
	qwen35 = `"head_dim": 64, "linear_key_head_dim": 32, "linear_value_head_dim": 32, "linear_num_key_heads": 2, "linear_num_value_heads": 4,
		"rope_parameters": {"rope_type": "default", "rope_theta": 1e7, "partial_rotary_factor": 0.25, "mrope_interleaved": true, "mrope_section": [3, 3, 2]}`
	qwen35Dense = qwen35 + `, "model_type": "qwen3_5_text"`
	qwen35MoE   = qwen35 + `, "model_type": "qwen3_5_moe_text", "intermediate_size": null`

	gemma4Sizes = `"head_dim": 32, "global_head_dim": 64, "sliding_window": 24, "final_logit_softcapping": 4.0`
	gemma4      = gemma4Sizes + `, "model_type": "gemma4_text", "hidden_size_per_layer_input": 0`
	// The last four layers read the caches of the two before them.
	gemma4Sharing = gemma4 + `, "vocab_size_per_layer_input": 331, "num_hidden_layers": 9, "num_kv_shared_layers": 4, "layer_types": [
		"sliding_attention", "full_attention", "sliding_attention", "sliding_attention", "full_attention",
		"sliding_attention", "full_attention", "sliding_attention", "full_attention"]`
	gemma4MoE = gemma4 + `, "attention_k_eq_v": true, "num_global_key_value_heads": 1, "enable_moe_block": true`

	granite = `"model_type": "granite", "tie_word_embeddings": true,
		"embedding_multiplier": 3.0, "attention_multiplier": 0.11, "residual_multiplier": 0.6, "logits_scaling": 2.5`
	smolLM3 = `"model_type": "smollm3"`
)

// Nobody publishes the forms whose names end in "-odd", and llama.cpp does not run them.
var forms = map[string]string{
	"qwen35":         qwen35Dense + `, "linear_num_key_heads": 4, "linear_num_value_heads": 8, "tie_word_embeddings": true`,
	"qwen35-triples": qwen35Dense + `, "linear_num_value_heads": 6, "num_attention_heads": 5, "num_key_value_heads": 1`,
	"qwen35-odd": qwen35Dense + `, "linear_key_head_dim": 16, "linear_value_head_dim": 48, "linear_num_key_heads": 5, "linear_num_value_heads": 5,
		"linear_conv_kernel_dim": 3, "full_attention_interval": 3`,
	"qwen35-moe": qwen35MoE + `, "num_experts": 10, "num_experts_per_tok": 3, "moe_intermediate_size": 32, "shared_expert_intermediate_size": 80`,

	"gemma4-e2b": gemma4Sharing + `, "hidden_size_per_layer_input": 40, "use_double_wide_mlp": true, "num_key_value_heads": 1`,
	"gemma4-e4b": gemma4Sharing + `, "hidden_size_per_layer_input": 32, "sliding_window": 150`,
	"gemma4-31b": gemma4 + `, "attention_k_eq_v": true, "num_attention_heads": 8, "num_key_value_heads": 4, "num_global_key_value_heads": 2,
		"sliding_window": 150`,
	"gemma4-moe": gemma4MoE + `, "num_experts": 10, "top_k_experts": 3, "moe_intermediate_size": 48`,
	"gemma4-unified": gemma4Sizes + `, "model_type": "gemma4_unified_text", "attention_k_eq_v": true,
		"num_key_value_heads": 4, "num_global_key_value_heads": 1`,

	"granite":     granite,
	"smollm3":     smolLM3,
	"smollm3-odd": smolLM3 + `, "no_rope_layers": [1, 0, 0, 1, 1, 1, 0, 1]`,
}

func TestFormsMatchPeers(t *testing.T) {
	tokens := randomTokens(longPrompt)
	dir := writeModels(t, `"hidden_size": 96, "intermediate_size": 160, "num_hidden_layers": 8,
		"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.1`, forms, tokens)
	for name := range forms {
		t.Run(name, func(t *testing.T) {
			base, layouts := filepath.Join(dir, name), []string{"", ".gguf"}
			if strings.HasPrefix(name, "qwen35") || strings.HasPrefix(name, "gemma4") {
				layouts = append(layouts, "-published", "-ollama.gguf")
			} else if name == "smollm3-odd" {
				layouts = layouts[:1] // GGUF cannot say which layers have RoPE
			}
			checkLayouts(t, base, tokens, layouts...)
			if !strings.HasSuffix(name, "-odd") {
				checkAgainstLlamaCpp(t, base+".gguf")
			}
		})
	}
}

// A block of 256 weights spans two of these heads of the delta net.
const wideDeltaNet = `, "linear_key_head_dim": 128, "linear_value_head_dim": 128`

// The widths of these are whole blocks. Every token takes every expert, or rounding would change the choice.
var wideForms = map[string]string{
	"qwen3-wide":  `"model_type": "qwen3", "head_dim": 64`,
	"qwen35-wide": qwen35Dense + wideDeltaNet + `, "linear_num_value_heads": 6`,
	"qwen35-moe-wide": qwen35MoE + wideDeltaNet + `, "linear_num_key_heads": 4, "linear_num_value_heads": 8,
		"num_experts": 4, "num_experts_per_tok": 4, "moe_intermediate_size": 256, "shared_expert_intermediate_size": 256`,
	"gemma4-wide": gemma4Sharing + `, "head_dim": 128, "global_head_dim": 256, "hidden_size_per_layer_input": 256,
		"intermediate_size": 512, "use_double_wide_mlp": true`,
	// As in the 26B, the experts' width is not whole blocks of 256.
	"gemma4-moe-wide": gemma4MoE + `, "head_dim": 128, "global_head_dim": 256, "num_experts": 4, "top_k_experts": 4, "moe_intermediate_size": 192`,
	"granite-wide":    granite,
	"smollm3-wide":    smolLM3,
}

func TestQuantisedFormsMatchLlamaCpp(t *testing.T) {
	dir := writeModels(t, `"hidden_size": 256, "intermediate_size": 1024, "num_hidden_layers": 4,
		"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.04`, wideForms, randomTokens(1))
	for name := range wideForms {
		for _, typ := range []string{"Q4_K_M", "Q8_0"} {
			t.Run(name+"/"+typ, func(t *testing.T) { checkQuantised(t, filepath.Join(dir, name+".gguf"), typ) })
		}
	}
}

// checkQuantised has llama.cpp quantise an F32 model, and holds every split to its logits.
func checkQuantised(t *testing.T, path, typ string) {
	model := quantise(t, path, typ)
	tokens, want := llamaCppLogits(t, model)
	_, exact := llamaCppLogits(t, quantise(t, model, "F32"))
	// Allow twice what 8-bit activations cost llama.cpp itself.
	tolerance := 0.0
	for i := range want {
		tolerance = max(tolerance, 2*distance(want[i], exact[i]))
	}
	t.Logf("the tolerance is %.2g", tolerance)
	if !(tolerance < 0.25) {
		t.Fatalf("a tolerance of %.2g would hide faults", tolerance)
	}
	checkEverySplit(t, model, want, tokens, tolerance)
}

func runPeer(t *testing.T, program string, args ...string) {
	t.Helper()
	if out, err := exec.CommandContext(t.Context(), need.Program(t, program), args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", program, err, out[max(0, len(out)-2000):])
	}
}

func quantise(t *testing.T, model, typ string) (path string) {
	t.Helper()
	path = strings.TrimSuffix(model, ".gguf") + "-" + typ + ".gguf"
	runPeer(t, "llama-quantize", "--allow-requantize", model, path, typ, "2")
	return path
}

// llamaCppLogits returns the tokens of some random letters, and the logits after each.
func llamaCppLogits(t *testing.T, model string) (tokens []int32, logits [][]float64) {
	t.Helper()
	tokenizer, err := OpenTokenizer(t.Context(), model, nil)
	if err != nil {
		t.Fatal(err)
	}
	// llama-results aborts unless four divides the number of tokens. Each letter is one.
	text := string(randomLetters(longPrompt))
	text = text[len(tokenizer.Encode(text, nil))%4:]
	tokens = tokenizer.Encode(text, nil)
	path := filepath.Join(t.TempDir(), "results.gguf")
	// Larger batches would go to BLAS, which does not round activations.
	runPeer(t, "llama-results", "-m", model, "-p", text, "-o", path, "-c", "512", "-ub", "16", "-t", "1", "-fa", "off", "-ctk", "f32", "-ctv", "f32")
	results, err := gguf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer results.Close()
	if n := results.Tensors[0].Shape[0]; n != len(tokens) {
		t.Fatalf("the text has %d tokens, and %d in llama.cpp", len(tokens), n)
	}
	data, err := io.ReadAll(results.Tensors[1].Data)
	if err != nil {
		t.Fatal(err)
	}
	return tokens, logitRows(data, len(tokens))
}

func addTokenizer(t *testing.T, folder string) {
	t.Helper()
	vocabulary, err := os.ReadFile(filepath.Join(checkpointtest.WriteFolder(t, checkpointtest.Spec{}), "tokenizer.json"))
	if err == nil {
		err = os.WriteFile(filepath.Join(folder, "tokenizer.json"), vocabulary, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func randomLetters(n int) []byte {
	rng, text := rand.New(rand.NewPCG(1, 1)), make([]byte, n)
	for i := range text {
		text[i] = byte('a' + rng.IntN(26))
	}
	return text
}

// checkAgainstLlamaCpp compares perplexities on one chunk of random letters.
func checkAgainstLlamaCpp(t *testing.T, model string) {
	t.Helper()
	const chunk = 256
	text, path := randomLetters(2*chunk), filepath.Join(t.TempDir(), "text")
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
