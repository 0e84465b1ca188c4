package models

var llama = register(family{
	gguf: "llama", types: []string{"llama"}, classes: []string{"LlamaForCausalLM"},
	describe: func(d *decoder) {
		// GGUF files call a Mistral and a Mixtral a Llama too.
		if d.GGUF != nil {
			describeMistral(d)
			return
		}
		layers := d.begin()
		attention, network := d.attention(llamaRope), d.feedForward()
		for range d.windowsOf(0, layers, allBut(1)) { // transformers ignores a window here
			d.addPreNormed(attention, network)
		}
	},
})

var llamaRope = ropeForm{adjacent: true}
