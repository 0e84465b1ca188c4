//go:build peers

package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/schedule"
)

const (
	nemotron = `"model_type": "nemotron_h", "num_hidden_layers": null, "head_dim": 32, "layer_norm_epsilon": 1e-4,
		"mamba_num_heads": 8, "mamba_head_dim": 16, "n_groups": 4, "ssm_state_size": 16, "chunk_size": 32`
	nemotronMoE = nemotron + `, "n_routed_experts": 10, "num_experts_per_tok": 3, "moe_intermediate_size": 48,
		"moe_shared_expert_intermediate_size": 80, "routed_scaling_factor": 2.5`

	granite4 = granite + `, "model_type": "granitemoehybrid", "position_embedding_type": "nope", "shared_intermediate_size": 160,
		"layer_types": ["mamba", "mamba", "attention", "mamba"], "mamba_n_heads": 8, "mamba_d_state": 16, "mamba_chunk_size": 32`
	graniteExperts = `, "num_local_experts": 10, "num_experts_per_tok": 3, "intermediate_size": 32`
	graniteDense   = `, "num_local_experts": 0, "num_experts_per_tok": 0`

	lfm2 = `"layer_types": ["conv", "conv", "full_attention", "conv"], "norm_eps": 1e-4`

	wideSizes = `, "hidden_size": 256, "intermediate_size": 512, "initializer_range": 0.02`
)

// The head is told of only the end of a long prompt.
const nemotronSpans = `[[0, 60], [0, 61], [0, 125], [0, 127], [0, 128], [0, 190], [262, 325]]`

// GGUF cannot hold the forms whose names end in "-odd".
var recurrentForms = map[string]string{
	"nemotron-dense": nemotron + `, "hybrid_override_pattern": "M-M*-", "mamba_head_dim": 40, "n_groups": 2`,
	"nemotron-nano":  nemotronMoE + `, "hybrid_override_pattern": "MEM*EME"`,
	"nemotron-super": nemotronMoE + fmt.Sprintf(`, "hybrid_override_pattern": "MEM*EMEE", "moe_latent_size": 32,
		"num_nextn_predict_layers": 1, "guess_spans": %s, "guesses": %d`, nemotronSpans, guessDepth),
	"nemotron-odd": nemotronMoE + `, "hybrid_override_pattern": "M-*EM", "n_group": 2, "topk_group": 1, "norm_topk_prob": false,
		"mamba_num_heads": 6, "mamba_head_dim": 10, "n_groups": 3, "ssm_state_size": 5, "conv_kernel": 2, "use_conv_bias": false,
		"time_step_limit": [0.05, 0.5]`,

	"granite4-tiny":     granite4 + graniteExperts,
	"granite4-h-micro":  granite4 + graniteDense,
	"granite4-micro":    granite4 + graniteDense + `, "position_embedding_type": "rope", "num_hidden_layers": 3, "layer_types": ["attention", "attention", "attention"]`,
	"granite4-rope-odd": granite4 + graniteDense + `, "position_embedding_type": "rope", "mamba_n_heads": 2, "shared_intermediate_size": 48`,
	"granitemoe":        granite + graniteExperts + `, "model_type": "granitemoe", "num_hidden_layers": 3`,

	"lfm2":     lfm2 + `, "model_type": "lfm2", "block_multiple_of": 32, "block_ffn_dim_multiplier": 1.3`,
	"lfm2-moe": lfm2 + `, "model_type": "lfm2_moe", "num_dense_layers": 1, "num_experts": 10, "num_experts_per_tok": 3, "moe_intermediate_size": 32`,

	// A block of 256 weights spans four heads of the first, and two groups of the second.
	"granite4-wide": granite4 + graniteDense + wideSizes + `, "shared_intermediate_size": 512,
		"num_hidden_layers": 3, "layer_types": ["attention", "mamba", "attention"]`,
	"nemotron-wide": nemotronMoE + wideSizes + `, "hybrid_override_pattern": "MEE*", "mamba_head_dim": 64, "head_dim": 64,
		"n_routed_experts": 3, "moe_intermediate_size": 192, "moe_shared_expert_intermediate_size": 512, "routed_scaling_factor": 1.0`,
	"lfm2-wide": lfm2 + wideSizes + `, "model_type": "lfm2", "hidden_size": 512`,
}

func TestRecurrentFamiliesMatchPeers(t *testing.T) {
	tokens := randomTokens(longPrompt)
	dir := writeModels(t, `"hidden_size": 96, "intermediate_size": 160, "num_hidden_layers": 4,
		"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.1`, recurrentForms, tokens)
	for name := range recurrentForms {
		t.Run(name, func(t *testing.T) {
			base := filepath.Join(dir, name)
			if name == "nemotron-wide" {
				const roundedActivations = 0.1
				addTokenizer(t, base+"-nvfp4")
				checkAgainstFile(t, base+"-nvfp4", base+"-nvfp4.logits", tokens, roundedActivations)
			}
			if strings.HasSuffix(name, "-wide") {
				checkQuantised(t, base+".gguf", "Q4_K_M")
				return
			}
			checkLayouts(t, base, tokens, "-published")
			switch name {
			case "granite4-tiny":
				checkLayouts(t, base, tokens, "-renamed")
			case "lfm2":
				checkLayouts(t, base, tokens, "", "-ollama.gguf")
			case "nemotron-super":
				checkLayouts(t, base, tokens, "", "-ollama.gguf")
				checkNemotronHead(t, base, tokens)
			}
			if !strings.HasSuffix(name, "-odd") {
				checkLayouts(t, base, tokens, ".gguf")
				checkAgainstLlamaCpp(t, base+".gguf")
			}
		})
	}
}

func checkNemotronHead(t *testing.T, base string, tokens []int32) {
	var want []schedule.Guess
	var spans [][2]int
	text, err := os.ReadFile(base + ".guesses")
	if err := cmp.Or(err, json.Unmarshal(text, &want), json.Unmarshal([]byte(nemotronSpans), &spans)); err != nil {
		t.Fatal(err)
	}
	var stops []int
	for _, span := range spans {
		stops = append(stops, span[1])
	}
	for _, model := range []string{base + "-published", base + "-headed.gguf"} {
		for _, j := range headJobs(true) {
			onRanks(t, j.ranks, model, Options{Split: j.split, Threads: 1}, func(ctx context.Context, m *Model) error {
				got, _, err := guessesAlong(ctx, m, tokens, stops)
				if err := cmp.Or(err, compareGuesses(got, want)); err != nil {
					return fmt.Errorf("%s, %v: %w", filepath.Base(model), j, err)
				}
				return nil
			})
		}
	}
	// Its wrong guesses are taken back.
	rng, j := rand.New(rand.NewPCG(1, 0)), job{ranks: 2, Options: Options{Split: "tensor"}}
	j.checkUnderLoad(t, base+"-headed.gguf", rng, j.plainRun(t, base+"-headed.gguf", branchingTexts(rng, 270)))
}
