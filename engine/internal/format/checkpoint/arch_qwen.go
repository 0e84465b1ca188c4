package checkpoint

import "cmp"

// Qwen2.5 is a qwen2 too.
var qwen2 = architecture{
	name: "qwen2", model: "qwen2", class: "Qwen2ForCausalLM", Traits: Traits{Biases: true},
	defaults: qwenDefaults, adjust: qwenWindow,
}

var qwen3 = architecture{
	name: "qwen3", model: "qwen3", class: "Qwen3ForCausalLM", Traits: Traits{HeadNorms: true},
	defaults: func(c *config) { qwenDefaults(c); c.HeadDim = 128 }, adjust: qwenWindow,
}

var qwen3MoE = architecture{
	name: "qwen3moe", model: "qwen3_moe", class: "Qwen3MoeForCausalLM", Traits: Traits{HeadNorms: true},
	experts: &expertNames{"mlp", "gate_proj", "up_proj", "down_proj"},
	defaults: func(c *config) {
		qwenDefaults(c)
		c.KVHeads, c.QwenExperts, c.ActiveExperts, c.ExpertWidth = new(whole(4)), 128, 8, 768
	},
	adjust: func(c *config) {
		c.Experts, c.FeedForward, c.FullLayers = cmp.Or(c.Experts, c.QwenExperts), c.ExpertWidth, 0
		qwenWindow(c)
	},
}

func qwenDefaults(c *config) {
	c.Context, c.KVHeads, c.SlidingWindow, c.FullLayers = new(whole(32768)), new(whole(32)), new(whole(4096)), 28
}

// qwenWindow gives the window to the later layers, if it is switched on.
func qwenWindow(c *config) {
	if !c.UseWindow {
		c.SlidingWindow = nil
	}
	if c.LayerTypes == nil {
		for i := range min(c.Layers, maxLayers) {
			c.LayerTypes = append(c.LayerTypes, map[bool]string{true: fullLayer, false: slidingLayer}[i < c.FullLayers])
		}
	}
}
