package models

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
	"github.com/goclust/goclust/engine/internal/nn"
)

// These are Flash's settings in DeepSeek's spelling, with those of its later draft heads.
var v4Flash = `{"architectures": ["DeepseekV4ForCausalLM"], "model_type": "deepseek_v4", "attention_bias": false, "expert_dtype": "fp4",
	"num_hidden_layers": 43, "num_hash_layers": 3, "num_key_value_heads": 1, "num_nextn_predict_layers": 1, "qk_rope_head_dim": 64,
	"norm_topk_prob": true, "scoring_func": "sqrtsoftplus", "topk_method": "noaux_tc", "dspark_target_layer_ids": [40, 41, 42],
	"quantization_config": {"activation_scheme": "dynamic", "fmt": "e4m3", "quant_method": "fp8", "scale_fmt": "ue8m0", "weight_block_size": [128, 128]},
	"rope_scaling": {"beta_fast": 32, "beta_slow": 1, "factor": 16, "original_max_position_embeddings": 65536, "type": "yarn"},
	"compress_ratios": [0, 0, 4, ` + strings.Repeat("128, 4, ", 20) + `0]`

func readV4(t testing.TB, more string) (*nn.Model, error) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "config.json"), []byte(v4Flash+more+"}"), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadConfig(dir)
}

func TestDeepSeekV4HasThePublishedTensors(t *testing.T) {
	m, err := readV4(t, "")
	if err != nil {
		t.Fatal(err)
	}
	const (
		published, inHead = 69187, 1575
		scales            = 43*(5+3*257) + 21 // of attention, experts and indexers
	)
	tensors := len(slices.Collect(m.Tensors()))
	if want := published - inHead - scales; tensors != want {
		t.Errorf("there are %d tensors, want %d", tensors, want)
	}
}

var badV4Configs = map[string]string{
	`"compress_ratios": [0, 4]`:                               "listed for 2 layers of 43",
	`"num_hidden_layers": 1, "compress_ratios": [2]`:          "a ratio of 2",
	`"compress_rate_hca": 96`:                                 "compresses by 96",
	`"mlp_layer_types": ["dense"]`:                            `"dense" among its mlp_layer_types`,
	`"o_groups": 7`:                                           "7 equal groups",
	`"o_lora_rank": 24`:                                       "not a multiple of 16",
	`"index_head_dim": 32`:                                    "index_head_dim is 32",
	`"qk_rope_head_dim": 0`:                                   "turns 0 pairs",
	`"partial_rotary_factor": 2`:                              "outside 2 to 512",
	`"num_key_value_heads": 2`:                                "num_key_value_heads is 2",
	`"engram_layer_ids": [1]`:                                 "engram_layer_ids",
	`"rope_parameters": {"main": {}}`:                         "main",
	`"rope_parameters": {"main": {"odd": 1}, "compress": {}}`: "rope_parameters.main.odd",
}

func TestDeepSeekV4ConfigIsRefused(t *testing.T) {
	for more, want := range badV4Configs {
		_, err := readV4(t, ", "+more)
		modelfiletest.WantError(t, err, want)
	}
}

func FuzzDeepSeekV4Config(f *testing.F) {
	for more := range badV4Configs {
		f.Add(more)
	}
	f.Fuzz(func(t *testing.T, more string) {
		m, err := readV4(t, `, "num_hidden_layers": 4, "n_routed_experts": 8, `+more)
		if err != nil {
			modelfiletest.WantError(t, err)
			return
		}
		if len(slices.Collect(m.Tensors())) == 0 {
			t.Error("the model has no tensors")
		}
	})
}
