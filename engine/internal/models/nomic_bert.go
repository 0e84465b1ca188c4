package models

import (
	"strings"

	"github.com/goclust/goclust/engine/internal/nn"
)

// nomic-bert is BERT with RoPE, a gated network and no biases but those of its norms.
var _ = register(family{
	gguf: "nomic-bert", types: []string{"nomic_bert"}, classes: []string{"NomicBertModel"}, encodes: true,
	defaults: `{"layer_norm_eps": 1e-12, "type_vocab_size": 2, "rope_theta": 1000, "vocab_size": 30528,
		"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12, "intermediate_size": 3072}`,
	describe: func(d *decoder) {
		readNomicConfig(d)
		renameBERT(d, nomicNames)
		d.assume("rope.freq_base", 1000)
		layers := beginBERT(d)
		// Beyond this, some stretch RoPE by the length of each text.
		d.Context = min(d.Context, d.size(key{folder: "max_trained_positions"}, 2048, 1, maxLength))
		attention, network := bertAttention(d), d.feedForward()
		attention.Rope = d.rope(attention.HeadDim, ropeForm{})
		if d.size(key{folder: "head_dim"}, attention.HeadDim, 1, maxHeadDim) != attention.HeadDim {
			d.fail(unknownSetting("head_dim"))
		}
		d.unfuse(layers, nn.Weight("attn_qkv", "attn.Wqkv"), part{nn.QueryName, d.Width}, part{nn.KeyName, d.Width}, part{nn.ValueName, d.Width})
		for range layers {
			addPostNormed(d, nn.Residual{attention}, network)
		}
		d.addEmbedding()
	},
})

var nomicNames = strings.NewReplacer(
	"encoder.layers.", "model.layers.", "layers.", "model.layers.", "emb_ln", "embeddings.LayerNorm", "attn.out_proj", "self_attn.o_proj",
	"fc11", "up_proj", "fc12", "gate_proj", "fc2", "down_proj", "norm1", "post_attention_layernorm", "norm2", "post_mlp_layernorm",
)

// readNomicConfig takes the keys of the makers' own code, which came before transformers'.
func readNomicConfig(d *decoder) {
	if d.GGUF != nil {
		return
	}
	for own, usual := range map[string]string{
		"n_embd": "hidden_size", "n_layer": "num_hidden_layers", "n_head": "num_attention_heads", "n_inner": "intermediate_size",
		"n_positions": "max_position_embeddings", "layer_norm_epsilon": "layer_norm_eps", "rotary_emb_base": "rope_theta",
	} {
		d.readAs(own, usual)
	}
	// The first two are of speed and of another head, and the last of longer texts than it takes.
	for _, name := range []string{"fused_bias_fc", "summary_activation", "rotary_scaling_factor"} {
		d.ignore(key{folder: name})
	}
	for _, setting := range []struct {
		name   string
		wanted any
	}{
		{"activation_function", "swiglu"}, {"hidden_act", "silu"}, {"rotary_emb_fraction", 1.0}, {"scale_attn_weights", true}, {"prenorm", false},
	} {
		value := setting.wanted
		d.decode(setting.name, &value)
		if value != setting.wanted {
			d.fail(unknownSetting(setting.name))
		}
	}
}
