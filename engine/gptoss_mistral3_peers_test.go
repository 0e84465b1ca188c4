//go:build peers

package engine

import (
	"fmt"
	"path/filepath"
	"testing"
)

const smallSizes = `"hidden_size": 128, "intermediate_size": 192, "num_hidden_layers": 4, "head_dim": 32,
	"num_attention_heads": 8, "num_key_value_heads": 2, "initializer_range": 0.1`

func gptOSS(originalContext string) string {
	return `"model_type": "gpt_oss", "sliding_window": 24, "rope_parameters": {"rope_type": "yarn", "rope_theta": 1024, "factor": 16.0,
		"original_max_position_embeddings": ` + originalContext + `, "beta_fast": 32.0, "beta_slow": 1.0, "truncate": false}`
}

func mistral(modelType, originalContext, mscaleAll, growth string) string {
	return fmt.Sprintf(`"model_type": %q, "rope_parameters": {"rope_type": "yarn", "rope_theta": 1e4, "factor": 16.0, "beta_fast": 32.0,
		"original_max_position_embeddings": %s, "mscale": 1.0, "mscale_all_dim": %s, "llama_4_scaling_beta": %s}`, modelType, originalContext, mscaleAll, growth)
}

const mistral4Sizes = `, "head_dim": null, "num_key_value_heads": 8, "q_lora_rank": 64, "kv_lora_rank": 64, "qk_nope_head_dim": 16, "qk_rope_head_dim": 16,
	"v_head_dim": 32, "moe_intermediate_size": 64, "num_hidden_layers": 3, "n_routed_experts": 5`

func TestGPTOSSAndMistral3MatchPeers(t *testing.T) {
	tokens := randomTokens(longPrompt)
	dir := writeModels(t, smallSizes, map[string]string{
		"gpt-oss": gptOSS("256") + `, "num_local_experts": 7, "num_experts_per_tok": 3`,
		// llama.cpp rounds YaRN's ends to whole pairs, as these are. Every token takes every
		// expert, or rounded activations would change the choice.
		"gpt-oss-whole": gptOSS("201") + `, "num_local_experts": 4, "num_experts_per_tok": 4`,
		"ministral3":    mistral("ministral3", "64", "1.0", "0.1") + `, "tie_word_embeddings": true`,
		"devstral2":     mistral("ministral3", "64", "0.0", "0.0"),
		"mistral4":      mistral("mistral4", "64", "1.0", "0.1") + mistral4Sizes + `, "num_experts_per_tok": 2`,
		// Its queries do not grow within the text, since the converter does not tell llama.cpp that they do.
		"mistral4-whole": mistral("mistral4", "512", "1.0", "0.1") + mistral4Sizes + `, "num_experts_per_tok": 5`,
		"small3":         `"model_type": "mistral", "sliding_window": 1024`,
	}, tokens)
	at := func(name string) string { return filepath.Join(dir, name) }
	t.Run("gpt-oss", func(t *testing.T) {
		checkLayouts(t, at("gpt-oss"), tokens, "", ".gguf", "-ollama.gguf")
		checkAgainstLlamaCpp(t, at("gpt-oss-whole.gguf"))
	})
	t.Run("mxfp4", func(t *testing.T) {
		const activationsIn8Bits = 0.02
		folder := at("gpt-oss-whole-mxfp4")
		addTokenizer(t, folder)
		checkAgainstFile(t, folder, folder+".logits", tokens, activationsIn8Bits)
		tokens, want := llamaCppLogits(t, folder+".gguf")
		checkEverySplit(t, folder+".gguf", want, tokens, 2*activationsIn8Bits) // both round
	})
	t.Run("mistral3", func(t *testing.T) {
		checkLayouts(t, at("ministral3"), tokens, "", ".gguf", "-ollama.gguf")
		checkLayouts(t, at("devstral2"), tokens, "-vision", ".gguf")
		checkLayouts(t, at("small3"), tokens, "-vision")
		checkAgainstLlamaCpp(t, at("ministral3.gguf"))
		checkAgainstLlamaCpp(t, at("devstral2.gguf"))
	})
	t.Run("mistral4", func(t *testing.T) {
		checkLayouts(t, at("mistral4"), tokens, "", ".gguf")
		checkAgainstLlamaCpp(t, at("mistral4-whole.gguf"))
	})
	t.Run("fp8", func(t *testing.T) {
		const cacheIn16Bits = 5e-3
		for _, folder := range []string{at("ministral3-fp8"), at("mistral4-whole-fp8")} {
			addTokenizer(t, folder)
			checkAgainstFile(t, folder, folder+".logits", tokens, cacheIn16Bits)
		}
	})
}
