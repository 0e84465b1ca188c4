package models

var qwen3 = register(family{
	gguf: "qwen3", types: []string{"qwen3"}, classes: []string{"Qwen3ForCausalLM"},
	defaults: `{"max_position_embeddings": 32768, "num_key_value_heads": 32, "head_dim": 128, "sliding_window": 4096}`,
	describe: func(d *decoder) {
		layers := d.begin()
		addQwenLayers(d, layers, qwenFullLayers(d), d.withHeadNorms(d.attention(ropeForm{})), d.feedForward())
	},
})

var qwen3MoE = register(family{
	gguf: "qwen3moe", types: []string{"qwen3_moe"}, classes: []string{"Qwen3MoeForCausalLM"},
	defaults: `{"max_position_embeddings": 32768, "num_key_value_heads": 4, "sliding_window": 4096,
		"num_experts": 128, "num_experts_per_tok": 8, "moe_intermediate_size": 768, "norm_topk_prob": false}`,
	describe: func(d *decoder) {
		layers := d.begin()
		experts := d.experts(layers, activeKey, "mlp.")
		d.unstack(layers, experts)
		addQwenLayers(d, layers, 0, d.withHeadNorms(d.attention(ropeForm{})), experts)
	},
})
