package checkpoint

import "slices"

var gemma2 = architecture{
	name: "gemma2", model: "gemma2", class: "Gemma2ForCausalLM", normBias: 1, globalEvery: 2,
	Traits: Traits{PostNorms: true, GELU: true, ScaleEmbedding: true},
	defaults: func(c *config) {
		gemmaDefaults(c)
		c.Context, c.ScoreCap, c.LogitCap = new(whole(8192)), new(float32(50)), new(float32(30))
	},
	// The first conversions were made before GGUF had these keys.
	ggufDefaults: func(*metadata) ggufDefaults { return ggufDefaults{window: 4096, scoreCap: 50, logitCap: 30} },
	finish:       func(_ *metadata, p *Params) { gemmaQuerySize(p, 46) },
}

// The layers of the larger sizes of Gemma 3.
const gemma4B, gemma12B, gemma27B = 34, 48, 62

var gemma3 = architecture{
	name: "gemma3", model: "gemma3_text", class: "Gemma3ForCausalLM", normBias: 1, globalEvery: 6, localRopeBase: 10000,
	Traits: Traits{HeadNorms: true, PostNorms: true, GELU: true, ScaleEmbedding: true},
	vision: &visionWrapper{model: "gemma3", class: "Gemma3ForConditionalGeneration"},
	defaults: func(c *config) {
		gemmaDefaults(c)
		c.Context, c.RopeBase = new(whole(131072)), new(1e6)
		// Beside a vision tower, a config lists only what differs from these.
		c.Layers, c.Width, c.FeedForward, c.Heads, c.Vocab = 26, 2304, 9216, 8, 262208
	},
	ggufDefaults: func(m *metadata) ggufDefaults {
		d := ggufDefaults{epsilon: 1e-6, ropeBase: 1e6}
		// Ollama's files leave out the scaling that all but the smallest sizes
		// have. The first ones also understate the context.
		context, window := m.intOr("context_length", 0), m.intOr("attention.sliding_window", 0)
		large := context >= 131072 || slices.Contains([]int{gemma4B, gemma12B, gemma27B}, m.intOr("block_count", 0))
		if m.file.IsOllamaGemma3() && large && window < context {
			d.ropeFactor = 8
		}
		return d
	},
	finish: func(m *metadata, p *Params) {
		gemmaQuerySize(p, gemma27B)
		// Ollama's converter gave text-only models the cap of Gemma 2. One with no window does have it.
		if m.file.IsOllamaGemma3() && 0 < p.SlidingWindow && p.SlidingWindow < p.Context && p.LogitCap == 30 {
			p.LogitCap = 0
		}
	},
}

func gemmaDefaults(c *config) {
	c.KVHeads, c.HeadDim, c.QuerySize, c.SlidingWindow, c.Tied = new(whole(4)), 256, 256, new(whole(4096)), true
}

// gemmaQuerySize supplies what GGUF does not store: the 27B models, known by
// their layers, scale their scores by the width over the heads.
func gemmaQuerySize(p *Params, layersOf27B int) {
	if p.Layers == layersOf27B {
		p.QuerySize = float32(p.Width) / float32(p.Heads)
	}
}
