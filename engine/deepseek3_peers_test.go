//go:build peers

package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/schedule"
)

const (
	latentSizes = `"hidden_size": 128, "intermediate_size": 192, "num_hidden_layers": 4, "first_k_dense_replace": 1, "initializer_range": 0.1,
		"num_attention_heads": 5, "num_key_value_heads": 5, "q_lora_rank": 64, "kv_lora_rank": 64, "qk_nope_head_dim": 32, "qk_rope_head_dim": 16,
		"v_head_dim": 16, "n_routed_experts": 12, "num_experts_per_tok": 3, "moe_intermediate_size": 32`
	mscaledYaRN = `"rope_parameters": {"rope_type": "yarn", "rope_theta": 10000.0, "factor": 16.0, "original_max_position_embeddings": 64, `
	deepSeek2   = `"model_type": "deepseek_v2", "num_attention_heads": 2, "num_key_value_heads": 2, ` +
		mscaledYaRN + `"mscale": 0.707, "mscale_all_dim": 0.707, "beta_fast": 32.0}`
	deepSeek3 = `"model_type": "deepseek_v3", "n_group": 4, "topk_group": 2, ` + mscaledYaRN + `"mscale": 1.0, "mscale_all_dim": 1.0, "beta_fast": 4.0}`
)

// The head is told of only the end of a long prompt.
var (
	latentHeadStops = []int{60, 120, 128, 190, 325}
	latentHeadTrial = fmt.Sprintf(`, "draft_trial": {"depth": %d, "spans": [[0, 60], [0, 120], [0, 128], [0, 190], [262, 325]]}`, guessDepth)
)

var latentForms = map[string]struct {
	settings            string
	layouts, inLlamaCpp []string
}{
	"deepseek3": {deepSeek3 + latentHeadTrial, []string{"", ".gguf", "-old.gguf", "-ik.gguf", "-published"}, []string{".gguf", "-old.gguf"}},
	"glm": {
		`"model_type": "glm4_moe_lite", "qk_nope_head_dim": 48, "v_head_dim": 64, "first_k_dense_replace": null` + latentHeadTrial,
		[]string{"", "-headed.gguf", "-ollama.gguf", "-published"},
		[]string{".gguf"},
	},
	// One of three ranks has no heads. llama.cpp knows this form by its number of layers.
	"deepseek2-lite": {deepSeek2 + `, "q_lora_rank": 0, "num_hidden_layers": 26, "first_k_dense_replace": 24`, []string{"", "-old.gguf"}, []string{".gguf"}},
	// llama.cpp would choose its groups as V3 does.
	"deepseek2": {deepSeek2 + `, "topk_method": "group_limited_greedy", "n_group": 4, "topk_group": 2, "routed_scaling_factor": 3.0`, []string{"", ".gguf"}, nil},
	// GGUF cannot say these.
	"deepseek3-odd": {deepSeek3 + `, "rope_interleave": false, ` + mscaledYaRN + `"mscale": 1.3, "mscale_all_dim": 0.6, "beta_fast": 1.0}`, []string{""}, nil},
	// Every token takes every expert, or rounding would change the choice.
	"rounded": {deepSeek3 + `, "n_group": 1, "topk_group": 1, "n_routed_experts": 3, "moe_intermediate_size": 64, "v_head_dim": 64, "num_hidden_layers": 3,
		"initializer_range": 0.05, "published_as": ["fp8", "int4"]`, nil, nil},
}

func TestLatentFormsMatchPeers(t *testing.T) {
	tokens, settings := randomTokens(longPrompt), map[string]string{}
	for name, form := range latentForms {
		settings[name] = form.settings
	}
	dir := writeModels(t, latentSizes, settings, tokens)
	for name, form := range latentForms {
		t.Run(name, func(t *testing.T) {
			base := filepath.Join(dir, name)
			checkLayouts(t, base, tokens, form.layouts...)
			for _, layout := range form.inLlamaCpp {
				checkAgainstLlamaCpp(t, base+layout)
			}
			if strings.Contains(form.settings, "draft_trial") {
				checkLatentHead(t, base, tokens)
			}
		})
	}
	t.Run("quantised", func(t *testing.T) {
		base := filepath.Join(dir, "rounded")
		// The first has the rounding of the 16-bit cache, and the second also that of 8-bit activations.
		for layout, tolerance := range map[string]float64{"-fp8": 5e-3, "-int4": 5e-2} {
			addTokenizer(t, base+layout)
			checkAgainstFile(t, base+layout, base+layout+".logits", tokens, tolerance)
		}
		checkQuantised(t, base+".gguf", "Q4_K_M")
		checkQuantised(t, base+"-old.gguf", "Q8_0")
	})
}

func checkLatentHead(t *testing.T, base string, tokens []int32) {
	t.Helper()
	var want []schedule.Guess
	text, err := os.ReadFile(base + ".guesses")
	if err := cmp.Or(err, json.Unmarshal(text, &want)); err != nil {
		t.Fatal(err)
	}
	for _, model := range []string{base + "-published", base + "-headed.gguf"} {
		for _, j := range headJobs(true) {
			onRanks(t, j.ranks, model, Options{Split: j.split, Threads: 1}, func(ctx context.Context, m *Model) error {
				got, _, err := guessesAlong(ctx, m, tokens, latentHeadStops)
				if err := cmp.Or(err, compareGuesses(got, want)); err != nil {
					return fmt.Errorf("%s, %v: %w", filepath.Base(model), j, err)
				}
				return nil
			})
		}
	}
}
