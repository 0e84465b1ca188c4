package checkpoint

import "cmp"

// Phi-3.5 and Phi-4 are a phi3 too.
var phi3 = architecture{
	name: "phi3", model: "phi3", class: "Phi3ForCausalLM", fused: true, partialRope: true,
	defaults: func(c *config) { c.Context, c.OriginalContext, c.NormEps = new(whole(4096)), 4096, new(float32(1e-5)) },
	adjust: func(c *config) {
		// Early releases had other names for LongRoPE.
		if r := cmp.Or(c.RopeScaling, c.RopeParameters); r != nil && (r.kind() == "su" || r.kind() == "yarn") {
			r.Type = "longrope"
		}
	},
	// The first files of Phi-3 mini and medium, with their context of 4K, lack the window.
	ggufDefaults: func(m *metadata) ggufDefaults {
		if layers := m.intOr("block_count", 0); (layers == 32 || layers == 40) && m.intOr("context_length", 0) == 4096 {
			return ggufDefaults{window: 2047}
		}
		return ggufDefaults{}
	},
}
