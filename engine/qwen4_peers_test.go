//go:build peers

package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/schedule"
)

const (
	qwen4 = qwen35 + `, "hidden_size": 96, "num_hidden_layers": 4, "num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.1,
		"hc_lowrank": 24, "indexer_n_heads": 4, "indexer_kv_heads": 1, "indexer_head_dim": 32, "indexer_compress_ratio": 4, "indexer_budget": 32`
	qwen4Experts = `"num_experts": 10, "num_experts_per_tok": 3, "moe_intermediate_size": 32, "shared_expert_intermediate_size": 48,
		"ple_layer_ids": [2], "ngram_vocab_size_base": 500, "split_ngram_parts": 11, "heads_per_ngram": 3`
)

func TestQwen4MatchesTransformers(t *testing.T) {
	tokens := randomTokens(longPrompt)
	for _, at := range []int{1, 40, 41, 100, 102, len(tokens)/2 - 1, len(tokens) - 3} {
		tokens[at] = 2 // which ends n-grams
	}
	dir := writeModels(t, qwen4, map[string]string{
		"flash": qwen4Experts + `, "model_type": "qwen4_exp_text", "output_gate_type": "sigmoid", "num_hidden_layers": 8`,
		"odd": qwen4Experts + `, "model_type": "qwen4_moe_text", "hc_count": 3, "norm_topk_prob": false, "indexer_compress_ratio": 8, "indexer_budget": 144,
			"ngram_size": 4, "ple_embed_dim": 45, "ple_conv_kernel_size": 2, "ple_layer_ids": [1], "seed": 7, "eos_token_id": [2, 5]`,
		"dense": `"model_type": "qwen4_text", "intermediate_size": 160, "hc_count": 2, "indexer_compress_ratio": 2`,
	}, tokens)
	checkLayouts(t, filepath.Join(dir, "flash"), tokens, "", ".gguf", "-merged.gguf", "-fp8")
	checkLayouts(t, filepath.Join(dir, "odd"), tokens, "")
	checkLayouts(t, filepath.Join(dir, "dense"), tokens, "-published")

	addTokenizer(t, filepath.Join(dir, "flash-published"))
	for _, model := range []struct{ name, layout string }{{"flash", "-merged.gguf"}, {"flash", "-published"}, {"dense", "-published"}} {
		var want struct {
			Stops   []int
			Guesses []schedule.Guess
		}
		text, err := os.ReadFile(filepath.Join(dir, model.name+".guesses"))
		if err := cmp.Or(err, json.Unmarshal(text, &want)); err != nil {
			t.Fatal(err)
		}
		for _, j := range headJobs(model.name == "flash") {
			onRanks(t, j.ranks, filepath.Join(dir, model.name+model.layout), Options{Split: j.split, Threads: 1}, func(ctx context.Context, m *Model) error {
				got, _, err := guessesAlong(ctx, m, tokens, want.Stops)
				if err := cmp.Or(err, compareGuesses(got, want.Guesses)); err != nil {
					return fmt.Errorf("the head of %v, %v: %w", model, j, err)
				}
				return nil
			})
		}
	}
}

func TestQwen4SeesAsInTransformers(t *testing.T) {
	config := fmt.Sprintf(`{"flash": {"model_type": "qwen4_exp", %s, "text_config": {"model_type": "qwen4_exp_text", "vocab_size": %d,
		"pad_token_id": 0, "eos_token_id": 2, "output_gate_type": "sigmoid", %s, %s, "num_hidden_layers": 5}}}`, qwenTower, checkpointtest.Vocab, qwen4, qwen4Experts)
	checkSeer(t, filepath.Join(runSeeing(t, "random", config), "flash"))
}
