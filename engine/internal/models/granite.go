package models

import (
	"cmp"
	"math"
	"slices"

	"github.com/goclust/goclust/engine/internal/nn"
)

// Granite 3 is a Llama with four multipliers. GGUF files call a Granite 4 so too, if it has
// neither Mamba nor experts.
var _ = register(family{
	gguf: "granite", types: []string{"granite"}, classes: []string{"GraniteForCausalLM"},
	defaults: `{"attention_multiplier": 1}`,
	describe: func(d *decoder) {
		addGraniteLayers(d, make([]bool, d.begin()), true, d.feedForward())
	},
})

var _ = register(family{
	gguf: "granitemoe", types: []string{"granitemoe", "granitemoeshared"}, classes: []string{"GraniteMoeForCausalLM", "GraniteMoeSharedForCausalLM"},
	defaults: `{"attention_multiplier": 1, "num_local_experts": 8, "num_experts_per_tok": 2}`,
	describe: func(d *decoder) {
		layers := d.begin()
		addGraniteLayers(d, make([]bool, layers), true, graniteNetwork(d, layers))
	},
})

// Granite 4 has Mamba-2 in most layers, and no RoPE in the others.
var _ = register(family{
	gguf: "granitehybrid", types: []string{"granitemoehybrid"}, classes: []string{"GraniteMoeHybridForCausalLM"},
	defaults: `{"attention_multiplier": 1, "num_local_experts": 8, "num_experts_per_tok": 2, "shared_intermediate_size": 1024,
		"mamba_n_heads": 128, "mamba_n_groups": 1, "mamba_d_state": 256, "mamba_d_conv": 4, "mamba_expand": 2}`,
	describe: func(d *decoder) {
		layers := d.begin()
		turns := d.GGUF != nil || d.text(key{folder: "position_embedding_type"}, "") == "rope"
		addGraniteLayers(d, d.recurrentLayers(layers, recurrentLayer, allBut(0)), turns, graniteNetwork(d, layers))
	},
})

func addGraniteLayers(d *decoder, recurrent []bool, turns bool, network nn.Block) {
	// In GGUF, 0 stands for a multiplier that is absent.
	multiplier := func(k key, usual float32) float32 { return cmp.Or(d.factor(k, 0, 0, math.MaxInt16), usual) }
	var attention nn.Attention
	if d.flag(key{gguf: "rope.scaling.finetuned"}, turns) {
		attention = d.attention(llamaRope)
	} else {
		attention = d.attentionWithoutRope()
	}
	attention.Scale = multiplier(key{"attention.scale", "attention_multiplier"}, attention.Scale)
	d.EmbeddingScale = multiplier(key{"embedding_scale", "embedding_multiplier"}, 1)
	d.Output.Scale = 1 / multiplier(key{"logit_scale", "logits_scaling"}, 1)
	residual := nn.Scale{Factor: multiplier(key{"residual_scale", "residual_multiplier"}, 1)}
	mixers := map[bool]nn.Block{false: attention}
	if slices.Contains(recurrent, true) {
		mixers[true] = graniteMamba(d)
	} else {
		d.ignoreAll(key{"ssm.", "mamba_"})
	}
	for _, kind := range recurrent {
		d.addPreNormed(nn.Chain{mixers[kind], residual}, nn.Chain{network, residual})
	}
}

func graniteMamba(d *decoder) nn.Mamba {
	const mostExpansion = 64
	d.ignore(key{folder: "mamba_d_head"}) // which may be "auto"
	keys := mambaKeys{"mamba_n_heads", "mamba_n_groups", "mamba_d_state", "mamba_d_conv", "mamba_conv_bias"}
	return d.mamba(keys, func(int) int { return d.Width * d.size(key{folder: "mamba_expand"}, required, 1, mostExpansion) })
}

// graniteNetwork returns experts, a shared network, or both.
func graniteNetwork(d *decoder, layers int) nn.Block {
	const module = "block_sparse_moe."
	d.renameAll(module+"input_linear.weight", module+"experts.gate_up_proj", module+"output_linear.weight", module+"experts.down_proj",
		module+"router.layer.", module+"gate.", module+"router.", module+"gate.", "shared_mlp.output_linear.", "shared_mlp.down_proj.")
	shared := d.feedForwardOf(d.size(key{"expert_shared_feed_forward_length", "shared_intermediate_size"}, 0, 0, maxLength))
	shared.Names = networkNames("_shexp", "shared_mlp")
	d.unfuse(layers, nn.Name{Folder: "shared_mlp.input_linear.weight"}, part{shared.Names.Gate, shared.Hidden}, part{shared.Names.Up, shared.Hidden})
	if d.expertCount(layers) == 0 {
		if d.GGUF != nil || shared.Hidden == 0 {
			return d.feedForward()
		}
		shared.Names = networkNames("", "shared_mlp")
		return shared
	}
	experts := d.experts(layers, activeKey, module)
	experts.Normalise = true
	d.unstack(layers, experts)
	if shared.Hidden == 0 {
		return experts
	}
	return nn.Parallel{experts, shared}
}
