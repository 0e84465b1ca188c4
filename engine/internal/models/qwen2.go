package models

import "github.com/goclust/goclust/engine/internal/nn"

// Qwen2.5 is a qwen2 too.
var qwen2 = register(family{
	gguf: "qwen2", types: []string{"qwen2"}, classes: []string{"Qwen2ForCausalLM"},
	defaults: `{"max_position_embeddings": 32768, "num_key_value_heads": 32, "sliding_window": 4096}`,
	describe: func(d *decoder) {
		layers := d.begin()
		attention := d.attention(ropeForm{})
		attention.Biases = true
		addQwenLayers(d, layers, qwenFullLayers(d), attention, d.feedForward())
	},
})

func qwenFullLayers(d *decoder) int {
	return d.size(key{folder: "max_window_layers"}, 28, -maxLength, maxLength)
}

// addQwenLayers gives the window, if a config switches it on, to all but the first layers.
func addQwenLayers(d *decoder, layers, full int, attention nn.Attention, network nn.Block) {
	var windows []int
	switch {
	case d.GGUF != nil:
		windows = d.windows(layers, 0)
	case d.flag(key{folder: "use_sliding_window"}, false):
		windows = d.windowsOf(d.window(), layers, func(layer int) bool { return layer >= full })
	default:
		windows = d.windowsOf(0, layers, allBut(1))
	}
	for _, window := range windows {
		attention.Window = window
		d.addPreNormed(attention, network)
	}
}
