// Package modelstest makes tiny models of any family, with seeded random weights
// for the tensors that its blocks declare.
package modelstest

import (
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/offheap"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/format/safetensors/safetensorstest"
	"github.com/goclust/goclust/engine/internal/models"
	"github.com/goclust/goclust/engine/internal/nn"
)

const sizes = `"vocab_size": 331, "hidden_size": 48, "intermediate_size": 80, "num_attention_heads": 4, "num_key_value_heads": 2,
	"head_dim": 16, "max_position_embeddings": 4096, "bos_token_id": 1, "eos_token_id": 2`

// Configs has a model for each way of keeping state but the plain one.
var Configs = map[string]string{
	"mistral": `{` + sizes + `, "model_type": "mistral", "num_hidden_layers": 3, "sliding_window": 40}`,
	"qwen35": `{` + sizes + `, "model_type": "qwen3_5_moe_text", "num_hidden_layers": 4, "full_attention_interval": 3,
		"linear_key_head_dim": 8, "linear_value_head_dim": 12, "linear_num_key_heads": 2, "linear_num_value_heads": 4,
		"num_experts": 4, "num_experts_per_tok": 4, "moe_intermediate_size": 16, "shared_expert_intermediate_size": 32}`,
	"gemma4": `{` + sizes + `, "model_type": "gemma4_text", "num_hidden_layers": 6, "num_kv_shared_layers": 2, "sliding_window_pattern": 2,
		"sliding_window": 40, "global_head_dim": 32, "hidden_size_per_layer_input": 8, "tie_word_embeddings": false}`,
}

// MoreConfigs has those for which the tests without a tag have no time. Each needs three layers.
var MoreConfigs = map[string]string{
	"qwen4": `{` + sizes + `, "model_type": "qwen4_exp_text", "num_hidden_layers": 4, "full_attention_interval": 2, "output_gate_type": "sigmoid",
		"linear_key_head_dim": 8, "linear_value_head_dim": 12, "linear_num_key_heads": 2, "linear_num_value_heads": 4,
		"num_experts": 4, "num_experts_per_tok": 4, "moe_intermediate_size": 16, "shared_expert_intermediate_size": 32,
		"hc_count": 3, "hc_lowrank": 8, "indexer_head_dim": 16, "indexer_budget": 40,
		"ple_layer_ids": [3], "ple_embed_dim": 64, "heads_per_ngram": 1, "ngram_vocab_size_base": 900}`,
	"deepseek3": `{` + sizes + `, "model_type": "deepseek_v3", "num_hidden_layers": 3, "first_k_dense_replace": 1, "hidden_size": 64,
		"q_lora_rank": 32, "kv_lora_rank": 32, "qk_nope_head_dim": 32, "qk_rope_head_dim": 8, "v_head_dim": 16,
		"n_routed_experts": 4, "num_experts_per_tok": 4, "n_group": 1, "topk_group": 1, "moe_intermediate_size": 16}`,
	"deepseek4": `{` + sizes + `, "model_type": "deepseek_v4", "num_hidden_layers": 3, "compress_ratios": [4, 128, 4], "num_hash_layers": 2,
		"num_key_value_heads": 1, "num_attention_heads": 6, "head_dim": 32, "q_lora_rank": 32, "o_groups": 3, "o_lora_rank": 32, "sliding_window": 40,
		"index_n_heads": 24, "index_head_dim": 16, "index_topk": 20, "n_routed_experts": 4, "num_experts_per_tok": 3, "moe_intermediate_size": 32}`,
	"gpt-oss": `{` + sizes + `, "model_type": "gpt_oss", "num_hidden_layers": 3, "sliding_window": 40, "num_local_experts": 4}`,
	"ministral3": `{` + sizes + `, "model_type": "ministral3", "num_hidden_layers": 3,
		"rope_parameters": {"original_max_position_embeddings": 50, "llama_4_scaling_beta": 0.5}}`,
	"granite4": `{` + sizes + `, "model_type": "granitemoehybrid", "num_hidden_layers": 3, "layer_types": ["mamba", "attention", "mamba"],
		"hidden_size": 64, "mamba_n_heads": 4, "mamba_d_state": 12, "num_local_experts": 0, "shared_intermediate_size": 32}`,
	"lfm2": `{` + sizes + `, "model_type": "lfm2", "num_hidden_layers": 3, "full_attn_idxs": [1], "block_auto_adjust_ff_dim": false,
		"hidden_size": 52, "tie_word_embeddings": false}`,
	"nemotron": `{` + sizes + `, "model_type": "nemotron_h", "hybrid_override_pattern": "ME*M-", "mamba_num_heads": 6, "mamba_head_dim": 12,
		"n_groups": 3, "ssm_state_size": 8, "n_routed_experts": 4, "num_experts_per_tok": 4, "moe_intermediate_size": 16,
		"moe_shared_expert_intermediate_size": 32, "moe_latent_size": 32}`,
}

// WriteFolder saves a model in a temporary folder of the test, and returns its path.
func WriteFolder(t testing.TB, config string, seed uint64) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "tiny")
	if err := SaveFolder(dir, config, seed); err != nil {
		t.Fatal(err)
	}
	return dir
}

// SaveFolder writes a config.json, weights for it, and checkpointtest's tokenizer.
func SaveFolder(dir, config string, seed uint64) error {
	m, err := saveConfig(dir, config)
	if err != nil {
		return err
	}
	return saveTensors(dir, randomTensors(m.Tensors(), seed))
}

func saveConfig(dir, config string) (*nn.Model, error) {
	if err := checkpointtest.SaveFolder(dir, checkpointtest.Spec{Layers: 1, Width: 16, FeedForward: 16}); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "config.json"), []byte(config), 0o644); err != nil {
		return nil, err
	}
	return models.ReadConfig(dir)
}

func randomTensors(declared iter.Seq[nn.Declared], seed uint64) (tensors []safetensorstest.Tensor) {
	rng := rand.New(rand.NewPCG(seed, 0))
	for t := range declared {
		weights := make([]float32, t.Rows*t.Cols)
		for i := range weights {
			weights[i] = float32(rng.NormFloat64() / math.Sqrt(float64(t.Cols)))
			switch {
			case strings.HasSuffix(t.Folder, "tid2eid"):
				weights[i] = float32(rng.IntN(t.Cols + 1))
			case strings.HasSuffix(t.Folder, "A_log"):
				weights[i] -= 3 // so that a state remembers for many tokens
			case strings.Contains(t.Folder, "norm"):
				weights[i] += 0.5
			}
		}
		tensors = append(tensors, safetensorstest.Tensor{Name: t.Folder, DType: "F32", Shape: []int{t.Rows, t.Cols}, Data: offheap.As[byte](weights)})
	}
	return tensors
}

func saveTensors(dir string, tensors []safetensorstest.Tensor) error {
	return os.WriteFile(filepath.Join(dir, "model.safetensors"), safetensorstest.Bytes(tensors...), 0o644)
}
