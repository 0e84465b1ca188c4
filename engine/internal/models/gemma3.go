package models

import "slices"

// The layers of the larger sizes of Gemma 3.
const gemma4B, gemma12B, gemma27B = 34, 48, 62

var gemma3 = register(family{
	gguf: "gemma3", types: []string{"gemma3_text", "gemma3"}, classes: []string{"Gemma3ForCausalLM", "Gemma3ForConditionalGeneration"},
	beside: []string{"v", "mm", "vision_tower", "multi_modal_projector"},
	// Beside a vision tower, a config lists only the sizes that differ from these.
	defaults: `{"num_hidden_layers": 26, "hidden_size": 2304, "intermediate_size": 9216, "num_attention_heads": 8, "vocab_size": 262208,
		"max_position_embeddings": 131072, "rope_theta": 1e6, ` + gemmaDefaults + `}`,
	describe: func(d *decoder) {
		d.assume(epsilonName, 1e-6)
		d.assume("rope.freq_base", 1e6)
		d.centreNorms()
		layers := beginGemma(d)
		d.Images = gemma3Images
		if d.GGUF != nil && d.GGUF.IsOllamaGemma3() && d.window() < d.Context {
			mendOllamaGemma3(d, layers)
		}
		global := d.withHeadNorms(gemmaAttention(d, layers == gemma27B, ropeForm{local: true}))
		localRope, network := d.localRope(global.HeadDim), d.feedForward()
		for _, window := range d.windows(layers, 6) {
			attention := global
			if window > 0 {
				attention.Window, attention.Rope = window, localRope
			}
			d.add(sandwiches(d, attention, gemmaNetwork(d, network))...)
		}
	},
})

func mendOllamaGemma3(d *decoder, layers int) {
	// Its files leave out the scaling that all but the smallest sizes have. The first
	// ones also understate the context.
	if d.Context >= 131072 || slices.Contains([]int{gemma4B, gemma12B, gemma27B}, layers) {
		d.assume("rope.scaling.factor", 8)
	}
	// Its converter gave text-only models the cap of Gemma 2. One with no window does have it.
	if d.window() > 0 && d.Output.Cap == 30 {
		d.Output.Cap = 0
	}
}
