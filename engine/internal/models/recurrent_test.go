package models

import (
	"maps"
	"math"
	"testing"

	"github.com/goclust/goclust/engine/internal/nn"
)

const (
	smallNemotron = `"model_type": "nemotron_h", "hybrid_override_pattern": "ME", `
	smallGranite4 = `"model_type": "granitemoehybrid", "mamba_n_heads": 4, `
	smallLFM2     = `"model_type": "lfm2", `
)

func init() {
	maps.Copy(badConfigs, map[string]string{
		smallNemotron + `"hybrid_override_pattern": "MD"`:     "kind 'D'",
		smallNemotron + `"hybrid_override_pattern": "M"`:      "kinds of 1 layers, and has 2",
		smallNemotron + `"layers_block_type": ["moe", "x"]`:   `kind "x"`,
		smallNemotron + `"mlp_hidden_act": "silu"`:            "mlp_hidden_act",
		smallNemotron + `"use_bias": true`:                    "use_bias",
		smallNemotron + `"sliding_window": 8`:                 "sliding window",
		smallNemotron + `"n_shared_experts": 2`:               "2 shared experts",
		smallNemotron + `"n_groups": 3`:                       "3 equal groups",
		smallNemotron + `"conv_kernel": 17`:                   "conv_kernel is 17",
		smallNemotron + `"time_step_limit": [Infinity, 1]`:    "time_step_limit",
		smallNemotron + `"time_step_limit": [0, "1"]`:         "time_step_limit",
		smallGranite4 + `"mamba_n_heads": 5`:                  "5 equal heads",
		smallGranite4 + `"mamba_proj_bias": true`:             "mamba_proj_bias",
		smallGranite4 + `"layer_types": ["mamba", "conv"]`:    `"conv"`,
		smallLFM2 + `"conv_bias": true`:                       "conv_bias",
		smallLFM2 + `"block_ffn_dim_multiplier": 1e300`:       "outside 1 to",
		smallLFM2 + `"layer_types": ["conv", "conv", "conv"]`: "3 layers of 2",
	})
}

func TestOnlyTheLimitOfTheTimeStepLimitsIt(t *testing.T) {
	for more, want := range map[string][2]float32{
		`"time_step_min": 0.001, "time_step_max": 0.1`:        {0, math.MaxFloat32},
		`"time_step_limit": null`:                             {0, math.MaxFloat32},
		`"time_step_limit": [0.0, Infinity]`:                  {0, math.MaxFloat32},
		`"time_step_limit": [0.5, {"__float__": "Infinity"}]`: {0.5, math.MaxFloat32},
		`"mamba_dt_limit": [0.5, 2]`:                          {0.5, 2},
	} {
		m, err := ReadConfig(smallFolder(t, smallNemotron+more))
		if err != nil {
			t.Fatal(err)
		}
		if got := m.Layers[0][0].(nn.Residual)[1].(nn.Mamba); [2]float32{got.LeastStep, got.MostStep} != want {
			t.Errorf("%s gives %+v, want the limits %v", more, got, want)
		}
	}
}
