package checkpoint

var llama = architecture{
	name: "llama", model: "llama", class: "LlamaForCausalLM", interleaved: true,
	adjust: func(c *config) { c.SlidingWindow = nil }, // transformers ignores the key here
}

// GGUF files call a Mistral a Llama.
var mistral = architecture{
	model: "mistral", class: "MistralForCausalLM",
	defaults: func(c *config) {
		c.Context, c.KVHeads, c.SlidingWindow = new(whole(131072)), new(whole(8)), new(whole(4096))
	},
}

// They call a Mixtral one too.
var mixtral = architecture{
	model: "mixtral", class: "MixtralForCausalLM", experts: &expertNames{"block_sparse_moe", "w1", "w3", "w2"},
	defaults: func(c *config) {
		c.Context, c.KVHeads, c.RopeBase, c.NormEps = new(whole(131072)), new(whole(8)), new(1e6), new(float32(1e-5))
		c.Experts, c.ActiveExperts = 8, 2
	},
	adjust: func(c *config) { c.NormaliseExperts = true },
}
