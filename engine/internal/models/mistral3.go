package models

var ministral3 = register(family{
	gguf: "mistral3", types: []string{"ministral3"}, classes: []string{"Ministral3ForCausalLM"},
	beside:   []string{"v", "mm"}, // in Ollama's files
	defaults: `{"head_dim": 128, "num_key_value_heads": 8, "max_position_embeddings": 262144, "rms_norm_eps": 1e-5}`,
	describe: func(d *decoder) {
		if !d.has(key{folder: "rope_scaling"}) && !d.has(key{folder: "rope_parameters"}) {
			d.assumeConfig(`{"rope_parameters": {"rope_type": "yarn", "rope_theta": 1e6, "factor": 16, "original_max_position_embeddings": 16384,
				"mscale": 1, "mscale_all_dim": 1, "llama_4_scaling_beta": 0.1}}`)
		}
		d.ignore(key{gguf: "image_token_index spatial_merge_size"})
		d.expect("rope.scaling.mscale", 1)
		if d.number(logMultiplierKey, 0) != 0 {
			d.expect(logMultiplierKey.gguf, 1)
		}
		describeMistralWith(d, ropeForm{adjacent: true, mscaled: true, growing: true})
	},
})

// A folder of this type has a vision tower around a text model of another family.
var _ = register(family{
	types: []string{"mistral3"}, classes: []string{"Mistral3ForConditionalGeneration"},
	nests: []string{"mistral", "ministral3"}, beside: []string{"vision_tower", "multi_modal_projector"},
	describe: func(d *decoder) {
		d.ignore(key{folder: "projector_hidden_act"})
		d.ignore(key{folder: "multimodal_projector_bias"})
		text := mistral
		if d.text(key{folder: "model_type"}, "") == "ministral3" {
			text = ministral3
		}
		d.Architecture = ministral3.gguf
		d.assumeConfig(`{"tie_word_embeddings": true}`)
		d.assumeConfig(text.defaults)
		text.describe(d)
	},
})
