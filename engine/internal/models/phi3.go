package models

import "github.com/goclust/goclust/engine/internal/nn"

// Phi-3.5 and Phi-4 are a phi3 too.
var phi3 = register(family{
	gguf: "phi3", types: []string{"phi3"}, classes: []string{"Phi3ForCausalLM"},
	defaults: `{"max_position_embeddings": 4096, "original_max_position_embeddings": 4096, "rms_norm_eps": 1e-5}`,
	describe: func(d *decoder) {
		layers := d.begin()
		// The first GGUF files of Phi-3 mini and medium, with their context of 4K, lack the window.
		if (layers == 32 || layers == 40) && d.Context == 4096 {
			d.assume("attention.sliding_window", 2047)
		}
		attention, network := d.attention(ropeForm{partial: true, earlyLong: true}), d.feedForward()
		queries, keys := attention.Heads*attention.HeadDim, attention.KVHeads*attention.HeadDim
		d.unfuse(layers, nn.Weight("attn_qkv", "self_attn.qkv_proj"), part{nn.QueryName, queries}, part{nn.KeyName, keys}, part{nn.ValueName, keys})
		d.unfuse(layers, nn.Weight("ffn_up", "mlp.gate_up_proj"), part{network.Names.Gate, network.Hidden}, part{network.Names.Up, network.Hidden})
		for _, window := range d.windows(layers, 0) {
			attention.Window = window
			d.addPreNormed(attention, network)
		}
	},
})
