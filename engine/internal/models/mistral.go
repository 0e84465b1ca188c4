package models

import "github.com/goclust/goclust/engine/internal/nn"

var mistral = register(family{
	types: []string{"mistral"}, classes: []string{"MistralForCausalLM"},
	defaults: `{"max_position_embeddings": 131072, "num_key_value_heads": 8, "sliding_window": 4096}`,
	describe: describeMistral,
})

var _ = register(family{
	types: []string{"mixtral"}, classes: []string{"MixtralForCausalLM"},
	defaults: `{"max_position_embeddings": 131072, "num_key_value_heads": 8, "rope_theta": 1e6, "rms_norm_eps": 1e-5,
		"num_local_experts": 8, "num_experts_per_tok": 2}`,
	describe: describeMistral,
})

func describeMistral(d *decoder) { describeMistralWith(d, llamaRope) }

func describeMistralWith(d *decoder, form ropeForm) {
	layers := d.begin()
	attention := d.attention(form)
	var network nn.Block
	if d.size(expertsKey, 0, 0, maxLength) > 0 {
		network = mixtralExperts(d, layers)
	} else {
		network = d.feedForward()
	}
	for _, window := range d.windows(layers, 0) {
		attention.Window = window
		d.addPreNormed(attention, network)
	}
}

func mixtralExperts(d *decoder, layers int) nn.Experts {
	const expert = "block_sparse_moe.experts.%d."
	e := d.experts(layers, activeKey, "block_sparse_moe.")
	e.Names.Gate.Folder, e.Names.Up.Folder, e.Names.Down.Folder = expert+"w1.weight", expert+"w3.weight", expert+"w2.weight"
	if d.GGUF == nil { // whatever other keys a config has
		e.Normalise, e.Hidden = true, d.feedForward().Hidden
	}
	d.unstack(layers, e)
	return e
}
