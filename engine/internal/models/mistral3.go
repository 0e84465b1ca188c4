package models

import (
	"cmp"
	"fmt"
)

var ministral3 = register(family{
	gguf: "mistral3", types: []string{"ministral3"}, classes: []string{"Ministral3ForCausalLM"},
	beside:   []string{"v", "mm"}, // in Ollama's files
	defaults: `{"head_dim": 128, "num_key_value_heads": 8, "max_position_embeddings": 262144, "rms_norm_eps": 1e-5}`,
	describe: func(d *decoder) {
		d.assumeMistralRope(1e6, 16, 16384)
		d.ignore(key{gguf: "image_token_index spatial_merge_size"})
		d.expect("rope.scaling.mscale", 1)
		if d.number(logMultiplierKey, 0) != 0 {
			d.expect(logMultiplierKey.gguf, 1)
		}
		describeMistralWith(d, ropeForm{adjacent: true, mscaled: true, growing: true})
	},
})

// Mistral Small 4 is a DeepSeek that routes by the softmax. So is Mistral Large 3, which GGUF calls one.
var mistral4 = register(family{
	gguf: "mistral4", types: []string{"mistral4"}, classes: []string{"Mistral4ForCausalLM"},
	defaults: `{"max_position_embeddings": 1048576, "q_lora_rank": 1024, "kv_lora_rank": 256, "qk_nope_head_dim": 64, "qk_rope_head_dim": 64,
		"v_head_dim": 128, "n_routed_experts": 128, "num_experts_per_tok": 4, "moe_intermediate_size": 2048, "n_shared_experts": 1,
		"norm_topk_prob": true, "scoring_func": "softmax", "topk_method": "greedy"}`,
	describe: func(d *decoder) {
		d.assumeMistralRope(1e4, 128, 8192)
		d.assume("attention.temperature_scale", 0.1) // which the converter leaves out
		if groups := (key{"expert_group_count", "n_group"}); d.number(groups, 1) > 1 {
			d.fail(unknownSetting(d.name(groups)))
		}
		describeDeepSeek(d)
	},
})

func (d *decoder) assumeMistralRope(base, factor, originalContext int) {
	d.assumeRope(fmt.Sprintf(`{"rope_type": "yarn", "rope_theta": %d, "factor": %d, "original_max_position_embeddings": %d,
		"mscale": 1, "mscale_all_dim": 1, "llama_4_scaling_beta": 0.1}`, base, factor, originalContext))
}

// A folder of this type has a vision tower around a text model of another family.
var _ = register(family{
	types: []string{"mistral3"}, classes: []string{"Mistral3ForConditionalGeneration"},
	nests: []string{"mistral", "ministral3", "mistral4"}, beside: []string{"vision_tower", "multi_modal_projector"},
	describe: func(d *decoder) {
		d.ignore(key{folder: "projector_hidden_act"})
		d.ignore(key{folder: "multimodal_projector_bias"})
		text := mistral
		switch d.text(key{folder: "model_type"}, "") {
		case "ministral3":
			text = ministral3
		case "mistral4":
			text = mistral4
		}
		d.Architecture = cmp.Or(text.gguf, ministral3.gguf)
		d.assumeConfig(`{"tie_word_embeddings": true}`)
		d.assumeConfig(text.defaults)
		text.describe(d)
	},
})
