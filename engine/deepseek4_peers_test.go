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

	"github.com/goclust/goclust/engine/internal/schedule"
)

// The limit is low enough to matter, and the prompt has many more entries than the indexer keeps.
const deepSeekV4 = `"model_type": "deepseek_v4", "num_hidden_layers": 5, "swiglu_limit": 1.5, "num_hash_layers": 3, "initializer_range": 0.1,
	"rope_scaling": {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 256, "beta_fast": 32, "beta_slow": 1}`

var deepSeekV4Forms = map[string]string{
	"flash": `"compress_ratios": [0, 4, 128, 128, 4], "hidden_size": 96, "num_attention_heads": 8, "head_dim": 64, "qk_rope_head_dim": 16,
		"q_lora_rank": 48, "o_groups": 4, "o_lora_rank": 32, "sliding_window": 128, "index_n_heads": 32, "index_head_dim": 32, "index_topk": 12,
		"n_routed_experts": 7, "num_experts_per_tok": 3, "moe_intermediate_size": 48`,
	// It has fewer groups than ranks, and its last layer routes by token.
	"odd": `"compress_ratios": [128, 4, 0], "num_hidden_layers": 3, "hidden_size": 48, "num_attention_heads": 70, "head_dim": 24, "qk_rope_head_dim": 6,
		"q_lora_rank": 20, "o_groups": 2, "o_lora_rank": 16, "sliding_window": 20, "index_n_heads": 35, "index_head_dim": 12, "index_topk": 30,
		"n_routed_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 20, "hc_mult": 3, "hc_sinkhorn_iters": 2, "hc_eps": 0.01`,
	// Every token takes every expert and entry, or rounding would change the choice.
	"wide": `"compress_ratios": [0, 4, 128], "num_hidden_layers": 3, "num_hash_layers": 1, "hidden_size": 128, "num_attention_heads": 4, "head_dim": 128,
		"qk_rope_head_dim": 64, "q_lora_rank": 128, "o_groups": 2, "o_lora_rank": 128, "index_n_heads": 2, "index_head_dim": 64,
		"n_routed_experts": 3, "num_experts_per_tok": 3, "moe_intermediate_size": 128, "initializer_range": 0.05`,
}

func TestDeepSeekV4MatchesTransformers(t *testing.T) {
	tokens := randomTokens(longPrompt)
	dir := writeModels(t, deepSeekV4, deepSeekV4Forms, tokens)
	flash, wide := filepath.Join(dir, "flash"), filepath.Join(dir, "wide-fp8")
	checkLayouts(t, flash, tokens, "", ".gguf", "-renamed", "-published")
	checkLayouts(t, filepath.Join(dir, "odd"), tokens, "", ".gguf")
	addTokenizer(t, wide)
	// The experts take their inputs in 8 bits.
	checkAgainstFile(t, wide, wide+".logits", tokens, 0.03)

	// A file with both has only the model's last hyper-connection, so its head guesses otherwise.
	onRanks(t, 1, flash+"-whole.gguf", Options{}, func(ctx context.Context, m *Model) error {
		if m.held.Head() == nil {
			t.Error("the head within a GGUF file is not found")
		}
		want := logitsAlone(t, flash+".gguf", Options{}, tokens)
		return checkLogits(ctx, m, tokens, []feed{{len(tokens), 1}}, want, exactly)
	})
	t.Run("head", func(t *testing.T) {
		var want struct {
			Stops   []int
			Guesses []schedule.Guess
		}
		text, err := os.ReadFile(flash + ".guesses")
		if err := cmp.Or(err, json.Unmarshal(text, &want)); err != nil {
			t.Fatal(err)
		}
		for model, draft := range map[string]string{flash + "-published": "", flash + ".gguf": flash + "-head.gguf"} {
			for _, j := range headJobs(true) {
				onRanks(t, j.ranks, model, Options{Split: j.split, Draft: draft, Threads: 1}, func(ctx context.Context, m *Model) error {
					got, _, err := guessesAlong(ctx, m, tokens, want.Stops)
					if err := cmp.Or(err, compareGuesses(got, want.Guesses)); err != nil {
						return fmt.Errorf("%s, %v: %w", filepath.Base(model), j, err)
					}
					return nil
				})
			}
		}
	})
}
