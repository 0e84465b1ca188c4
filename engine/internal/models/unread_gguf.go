package models

import (
	"fmt"
	"slices"
	"strings"
)

// harmlessKeys do not change the next token, whatever their value.
var harmlessKeys = []string{
	// The tensors say the same.
	"vocab_size", "feed_forward_length", "expert_feed_forward_length", "expert_shared_feed_forward_length",
	// Converters wrote these for architectures that have no use for them.
	"use_parallel_residual", "attention.layer_norm_epsilon", "rope.scaling.finetuned", "expert_weights_norm", "norm_top_k_prob",
	// These are for embeddings and images. In text, M-RoPE's sections all turn alike.
	"pooling_type", "mm_tokens_per_image", "rope.dimension_sections", "rope.mrope_section", "rope.mrope_interleaved", "mrope_sections",
	"image_token_id", "vision_start_token_id", "vision_end_token_id",
}

// neutralValues are those with which a key asks for what the engine does anyway.
var neutralValues = map[string][]float64{
	"attention.clamp_kqv":               {0},
	"attention.max_alibi_bias":          {0},
	"embedding_scale":                   {1},
	"expert_count":                      {0},
	"expert_used_count":                 {0},
	"expert_gating_func":                {0, 1}, // unset, or the softmax
	"expert_group_count":                {0, 1},
	"expert_group_used_count":           {0, 1},
	"expert_shared_count":               {0},
	"expert_weights_scale":              {0, 1},
	"leading_dense_block_count":         {0},
	"logit_scale":                       {1},
	"nextn_predict_layers":              {0},
	"residual_scale":                    {1},
	"rope.scaling.extrapolation_factor": {1},
	"rope.scaling.yarn_ext_factor":      {1},
	"rope.scaling.yarn_log_multiplier":  {0},
}

// refuseUnreadGGUF refuses a file with a key that nothing asked for, since leaving
// it out of the arithmetic would change the model in silence.
func (d *decoder) refuseUnreadGGUF() error {
	for _, key := range d.GGUF.Keys() {
		name, ours := strings.CutPrefix(key, d.prefix)
		part, _, _ := strings.Cut(name, ".")
		if !ours || d.asked[key] || slices.Contains(harmlessKeys, name) || part == "vision" || part == "audio" || part == "mm" {
			continue
		}
		if value, err := d.GGUF.Float(key); err == nil && slices.Contains(neutralValues[name], value) {
			continue
		}
		if layout, _ := d.GGUF.String(key); name == "tensor_data_layout" && (layout == "reference" || layout == "Meta AI original pth") {
			continue
		}
		return unknownSetting(key)
	}
	return nil
}

func unknownSetting(key string) error {
	return fmt.Errorf("the model sets %.80q, which is not supported and may change its results; use another model, or remove the key if you know that it does not", key)
}
