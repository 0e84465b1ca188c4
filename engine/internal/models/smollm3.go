package models

import (
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/nn"
)

// SmolLM3 is a Llama with no RoPE in every fourth layer.
var _ = register(family{
	gguf: "smollm3", types: []string{"smollm3"}, classes: []string{"SmolLM3ForCausalLM"},
	defaults: `{"max_position_embeddings": 32768, "num_key_value_heads": 4, "rope_theta": 2e6, "tie_word_embeddings": true}`,
	describe: func(d *decoder) {
		layers := d.begin()
		turning, network := d.attention(llamaRope), d.feedForward()
		turns := allBut(d.size(key{folder: "no_rope_layer_interval"}, 4, 1, maxLength))
		var listed []int // despite its name, 1 is a layer with RoPE
		d.decode("no_rope_layers", &listed)
		if len(listed) >= layers {
			turns = func(layer int) bool { return listed[layer] != 0 }
		} else if listed != nil {
			d.fail(checkpoint.Damaged("no_rope_layers lists %d layers of %d", len(listed), layers))
		}
		window := 0
		if d.flag(key{folder: "use_sliding_window"}, false) {
			window = d.window()
		}
		for layer, window := range d.windowsOf(window, layers, func(layer int) bool { return !turns(layer) }) {
			attention := turning
			attention.Window = window
			if !turns(layer) {
				attention.Rope = nn.Rope{}
			}
			d.addPreNormed(attention, network)
		}
	},
})
