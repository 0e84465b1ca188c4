package models

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/backend"
)

// A config.json also holds whatever its trainer left there, so a key that is
// not known is judged by the words of its name.
var (
	arithmeticWords = strings.Fields(`act activation alibi attention attn bias cap causal clamp clip depth dim
		emb embed embedding embeddings eps epsilon expert experts factor ffn gate gating head heads
		kv layer layernorm layers logit logits loops mlp moe mrope multiplier mup nope norm ntk parallel position qk qkv
		quant quantization residual rmsnorm rope rotary routed router routing scalar scale scaling scoring
		sink sinks sliding softcap softcapping softmax swiglu theta topk window`)
	// These concern training, images or speed, whatever stands beside them.
	harmlessWords = strings.Fields(`audio checkpointing dropout flash fp32 freeze fuse image implementation init initializer
		jitter lora loss lr mm mtp pdrop recompute smoothing train training tune unsloth video vision`)
	// Some of these are read by other families, and transformers ignores them in the rest.
	harmlessConfigKeys = strings.Fields(`layer_norm_eps layer_norm_epsilon num_logits_to_keep output_router_logits
		sequence_parallel sliding_window_size tensor_parallel_degree tensor_parallel_size
		decoder_sparse_step hidden_act hidden_activation intermediate_size max_window_layers moe_intermediate_size norm_topk_prob
		num_experts num_experts_per_tok original_max_position_embeddings sliding_window sliding_window_pattern use_sliding_window`)
)

// agrees reports whether the value of a key that is not read asks for what the
// engine does anyway.
func (d *decoder) agrees(key string, value any) bool {
	attention := d.firstAttention()
	switch key {
	case "use_qk_norm", "qk_norm":
		return value == (attention.QueryNorm != nil)
	case "qkv_bias":
		return value == attention.Biases
	case "attention_bias":
		return value != true || attention.Biases
	case "attn_output_gate":
		return value == attention.Gated
	case "use_rope", "is_causal", "rope_is_neox_style":
		return value == true
	case "swiglu", "use_swiglu":
		return value == (d.activation == backend.SiLU)
	case "num_layers":
		return value == float64(len(d.Layers))
	case "position_embedding_type":
		return value == "rope"
	case "embedding_multiplier", "residual_multiplier", "logit_scale", "logits_scaling", "routed_scaling_factor",
		"full_attn_mod", "interpolate_factor", "scale_emb", "num_loops":
		return value == 1.0
	}
	list, isList := value.([]any)
	object, isObject := value.(map[string]any)
	return value == nil || value == false || value == 0.0 || isList && len(list) == 0 || isObject && len(object) == 0
}

func bearsOnArithmetic(key string) bool {
	words := strings.Split(strings.ToLower(key), "_")
	hasAny := func(list []string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(list, word) })
	}
	private := strings.HasPrefix(key, "_")
	return hasAny(arithmeticWords) && !hasAny(harmlessWords) && !private && !slices.Contains(harmlessConfigKeys, key)
}

// refuseUnreadConfig refuses a key that bears on the arithmetic, and that nothing asked for.
func (d *decoder) refuseUnreadConfig() error {
	all := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(d.Config)) {
		var value any
		if err := json.Unmarshal(d.Config[key], &value); err != nil {
			return unknownSetting(key)
		}
		all[key] = value
		if !d.asked[key] && bearsOnArithmetic(key) && !d.agrees(key, value) {
			return unknownSetting(key)
		}
	}
	for _, section := range []string{"rope_scaling", "rope_parameters"} {
		if err := refuseUnreadRope(section, all[section]); err != nil {
			return err
		}
	}
	return nil
}

// refuseUnreadRope is stricter, since all that is here bears on the arithmetic.
func refuseUnreadRope(path string, section any) error {
	all, _ := section.(map[string]any)
	for _, key := range unreadKeys[ropeConfig](all) {
		harmless := key == "finetuned" || key == "max_position_embeddings" || key == "mrope_section" || key == "mrope_interleaved"
		neutral := key == "extrapolation_factor" && all[key] == 1.0
		if all[key] != nil && !harmless && !neutral {
			return unknownSetting(path + "." + key)
		}
	}
	for _, kind := range []string{fullLayer, slidingLayer, "main", "compress"} {
		if inner, ok := all[kind]; ok {
			if err := refuseUnreadRope(path+"."+kind, inner); err != nil {
				return err
			}
		}
	}
	return nil
}

// unreadKeys returns the keys that the struct T has no field for, sorted.
func unreadKeys[T any](object map[string]any) []string {
	unread := maps.Clone(object)
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		delete(unread, field.Tag.Get("json"))
	}
	return slices.Sorted(maps.Keys(unread))
}
