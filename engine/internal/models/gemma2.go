package models

import (
	"math"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/nn"
)

const gemmaDefaults = `"num_key_value_heads": 4, "head_dim": 256, "query_pre_attn_scalar": 256, "sliding_window": 4096, "tie_word_embeddings": true`

var gemma2 = register(family{
	gguf: "gemma2", types: []string{"gemma2"}, classes: []string{"Gemma2ForCausalLM"},
	defaults: `{"max_position_embeddings": 8192, "attn_logit_softcapping": 50, "final_logit_softcapping": 30, ` + gemmaDefaults + `}`,
	describe: func(d *decoder) {
		// The first conversions were made before GGUF had these keys.
		d.assume("attention.sliding_window", 4096)
		d.assume("attn_logit_softcapping", 50)
		d.assume("final_logit_softcapping", 30)
		d.centreNorms()
		const layersOf27B = 46
		layers := beginGemma(d)
		attention, network := gemmaAttention(d, layers == layersOf27B, ropeForm{}), d.feedForward()
		for _, window := range d.windows(layers, 2) {
			attention.Window = window
			d.add(sandwiches(d, attention, gemmaNetwork(d, network))...)
		}
	},
})

func beginGemma(d *decoder) int {
	layers := d.begin()
	d.activation, d.EmbeddingScale = backend.GELU, float32(math.Sqrt(float64(d.Width)))
	return layers
}

// gemmaAttention supplies what GGUF does not store: the 27B models scale their
// scores by the width over the heads.
func gemmaAttention(d *decoder, is27B bool, form ropeForm) nn.Attention {
	a := d.attention(form)
	if is27B && d.GGUF != nil {
		a.Scale = inverseRoot(float32(d.Width) / float32(a.Heads))
	}
	return a
}

func gemmaNetwork(d *decoder, network nn.FeedForward) nn.Chain {
	return nn.Chain{d.norm("ffn_norm", "pre_feedforward_layernorm"), network}
}

// sandwiches returns a layer whose halves have a norm on both sides.
func sandwiches(d *decoder, attention nn.Attention, normedNetwork nn.Block) nn.Chain {
	return nn.Chain{
		nn.Residual{d.norm("attn_norm", "input_layernorm"), attention, d.norm("post_attention_norm", "post_attention_layernorm")},
		nn.Residual{normedNetwork, d.norm("post_ffw_norm", "post_feedforward_layernorm")},
	}
}
