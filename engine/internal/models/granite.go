package models

import (
	"cmp"
	"math"

	"github.com/goclust/goclust/engine/internal/nn"
)

// Granite 3 is a Llama with four multipliers.
var _ = register(family{
	gguf: "granite", types: []string{"granite"}, classes: []string{"GraniteForCausalLM"},
	defaults: `{"attention_multiplier": 1}`,
	describe: func(d *decoder) {
		// In GGUF, 0 stands for a multiplier that is absent.
		multiplier := func(k key, usual float32) float32 { return cmp.Or(d.factor(k, 0, 0, math.MaxInt16), usual) }
		layers := d.begin()
		attention, network := d.attention(llamaRope), d.feedForward()
		if !d.flag(key{gguf: "rope.scaling.finetuned"}, true) {
			attention.Rope = nn.Rope{}
		}
		attention.Scale = multiplier(key{"attention.scale", "attention_multiplier"}, attention.Scale)
		d.EmbeddingScale = multiplier(key{"embedding_scale", "embedding_multiplier"}, 1)
		d.Output.Scale = 1 / multiplier(key{"logit_scale", "logits_scaling"}, 1)
		residual := nn.Scale{Factor: multiplier(key{"residual_scale", "residual_multiplier"}, 1)}
		for range layers {
			d.addPreNormed(nn.Chain{attention, residual}, nn.Chain{network, residual})
		}
	},
})
