package models

import (
	"cmp"
	"maps"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
	"github.com/goclust/goclust/engine/internal/nn"
)

const gemma4Defaults = `"vocab_size": 262144, "hidden_size": 2304, "intermediate_size": 9216, "num_hidden_layers": 30,
	"num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256, "global_head_dim": 512, "tie_word_embeddings": true,
	"rope_parameters": {"full_attention": {"rope_type": "proportional", "partial_rotary_factor": 0.25, "rope_theta": 1e6}}`

var gemma4Beside = []string{"vision_tower", "audio_tower", "embed_vision", "embed_audio", "vision_embedder", "v", "a", "mm"}

var _ = register(family{
	gguf: "gemma4", types: []string{"gemma4", "gemma4_text"}, classes: []string{"Gemma4ForConditionalGeneration", "Gemma4ForCausalLM"},
	beside:   gemma4Beside,
	defaults: `{"max_position_embeddings": 131072, "sliding_window": 512, "hidden_size_per_layer_input": 256, ` + gemma4Defaults + `}`,
	describe: describeGemma4, headFamily: gemma4Drafter,
})

var _ = register(family{
	gguf: "gemma4", types: []string{"gemma4_unified", "gemma4_unified_text"}, classes: []string{"Gemma4UnifiedForConditionalGeneration", "Gemma4UnifiedForCausalLM"},
	beside:   gemma4Beside,
	defaults: `{"max_position_embeddings": 262144, "sliding_window": 1024, ` + gemma4Defaults + `}`,
	describe: describeGemma4, headFamily: gemma4Drafter,
})

func describeGemma4(d *decoder) {
	d.assume("rope.freq_base", 1e6)
	layers := beginGemma(d)
	d.Images = gemma4Images
	d.LayerEmbedding = nn.LayerEmbedding{
		Size: d.size(key{"embedding_length_per_layer_input", "hidden_size_per_layer_input"}, 0, 0, maxLength/layers), Epsilon: d.epsilon,
	}
	d.ignore(key{folder: "vocab_size_per_layer_input"}) // its tensor must have a row for every token
	attention := gemma4Attention(d, layers)
	hidden, doubled := d.sizes(hiddenKey, layers, required, 1, maxLength), d.flag(key{folder: "use_double_wide_mlp"}, false)
	experts := gemma4Experts(d, layers)
	for i := range layers {
		if doubled && attention[i].SharesCache {
			hidden[i] *= 2
		}
		var network nn.Block = gemmaNetwork(d, d.feedForwardOf(hidden[i]))
		if experts != nil {
			network = nn.Parallel{
				nn.Chain{network, d.norm("post_ffw_norm_1", "post_feedforward_layernorm_1")},
				nn.Chain{experts, d.norm("post_ffw_norm_2", "post_feedforward_layernorm_2")},
			}
		}
		layer := sandwiches(d, attention[i], network)
		if d.LayerEmbedding.Size > 0 {
			layer = append(layer, nn.Residual{nn.LayerInput{Activation: d.activation}, d.norm("post_norm", "post_per_layer_input_norm")})
		}
		d.add(withLayerScalar(d, i, layer)...)
	}
}

func withLayerScalar(d *decoder, i int, layer nn.Chain) nn.Chain {
	if scalar := (nn.Name{GGUF: "layer_output_scale.weight", Folder: "layer_scalar"}); d.hasTensor(scalar.InLayer(i)) {
		return append(layer, nn.Scale{Name: scalar})
	}
	return layer
}

func gemma4Windows(d *decoder, layers int) []int {
	windows := d.windows(layers, 6)
	if d.GGUF == nil {
		windows[layers-1] = 0 // whatever a config says
	}
	return windows
}

// gemma4Attention returns each layer's. Those without a window have larger heads, and
// the last layers read the cache of the last one of their kind that has its own.
func gemma4Attention(d *decoder, layers int) []nn.Attention {
	windows := gemma4Windows(d, layers)
	own := layers - d.size(key{"attention.shared_kv_layers", "num_kv_shared_layers"}, 0, 0, layers-1)
	keysAreValues := d.flag(key{folder: "attention_k_eq_v"}, false)
	kvHeads, localDim, globalDim := gemma4Heads(d, windows, keysAreValues)
	if d.GGUF != nil && !d.hasTensor(nn.Name{GGUF: "rope_freqs.weight"}) {
		d.fail(checkpoint.Damaged("tensor rope_freqs.weight is missing")) // only that says which pairs turn
	}
	localRope, globalRope := d.localRope(localDim), d.rope(globalDim, ropeForm{local: true})

	all := make([]nn.Attention, layers)
	for i, window := range windows {
		a := d.withHeadNorms(d.attentionOf(kvHeads[i], globalDim))
		a.Window, a.Rope, a.Scale, a.ValueNorm = window, globalRope, 1, &nn.Norm{Epsilon: d.epsilon}
		if window > 0 {
			a.HeadDim, a.Rope = d.attentionOf(kvHeads[i], localDim).HeadDim, localRope
		} else {
			a.KeysAreValues = keysAreValues || d.GGUF != nil && !d.hasTensor(nn.ValueName.InLayer(i))
		}
		if i >= own {
			shareCache(d, &a, i, all[:own])
		}
		all[i] = a
	}
	return all
}

func shareCache(d *decoder, a *nn.Attention, layer int, earlier []nn.Attention) {
	for i, other := range earlier {
		if other.Window == a.Window {
			a.SharesCache, a.CacheLayer = true, i
		}
	}
	if !a.SharesCache || earlier[a.CacheLayer].KVHeads != a.KVHeads {
		d.fail(checkpoint.Damaged("layer %d shares a cache, and no layer before it has one of its kind", layer))
	}
	// The first releases have these, and never use them.
	for _, unused := range []nn.Name{nn.KeyName, nn.ValueName, a.KeyNorm.Name} {
		name := d.inFile(unused.InLayer(layer))
		d.Skip(name)
		d.Skip(scaleOf(name))
	}
}

func gemma4Heads(d *decoder, windows []int, keysAreValues bool) (kvHeads []int, localDim, globalDim int) {
	kvHeads = d.sizes(kvHeadsKey, len(windows), d.heads(), 1, maxHeads)
	localDim = d.size(key{"attention.key_length_swa", "head_dim"}, required, 2, maxHeadDim)
	globalDim = d.size(key{"attention.key_length", "global_head_dim"}, required, 2, maxHeadDim)
	d.expect("attention.value_length_swa", localDim)
	d.expect("attention.value_length", globalDim)
	globalHeads := d.size(key{folder: "num_global_key_value_heads"}, 0, 0, maxHeads)
	if !keysAreValues {
		globalHeads = 0
	}
	// transformers saves those two as what differs in each global layer.
	if d.has(key{folder: "per_layer_config"}) {
		globalHeads, globalDim = gemma4GlobalLayers(d, windows, localDim)
	}
	for i, window := range windows {
		if window == 0 && globalHeads > 0 {
			kvHeads[i] = globalHeads
		}
	}
	return kvHeads, localDim, globalDim
}

func gemma4GlobalLayers(d *decoder, windows []int, localDim int) (kvHeads, headDim int) {
	k := key{folder: "per_layer_config"}
	var listed map[int]map[string]modelfile.Whole
	d.decode(k.folder, &listed)
	global := listed[len(windows)-1]
	for i, window := range windows {
		if window > 0 && len(listed[i]) > 0 || window == 0 && !maps.Equal(listed[i], global) {
			d.fail(unknownSetting(k.folder))
		}
	}
	for name := range global {
		if name != "head_dim" && name != "num_key_value_heads" {
			d.fail(unknownSetting(k.folder + "." + name))
		}
	}
	return d.bounded(k, int(global["num_key_value_heads"]), 0, maxHeads), d.bounded(k, cmp.Or(int(global["head_dim"]), localDim), 2, maxHeadDim)
}

// gemma4Experts returns nil for a dense model.
func gemma4Experts(d *decoder, layers int) nn.Block {
	active := key{activeKey.gguf, "top_k_experts"}
	// Early configs have another name for the experts' width.
	if early := (key{folder: "expert_intermediate_size"}); d.GGUF == nil && d.has(early) && !d.has(expertsHiddenKey) {
		d.Config[expertsHiddenKey.folder] = d.Config[early.folder]
	}
	if !d.flag(key{folder: "enable_moe_block"}, d.GGUF != nil) || d.expertCount(layers) == 0 {
		d.ignore(active)
		return nil
	}
	e := d.experts(layers, active, "")
	e.Normalise, e.Input = true, new(d.norm("pre_ffw_norm_2", "pre_feedforward_layernorm_2"))
	e.Router = nn.Chain{
		nn.Norm{Name: nn.Name{GGUF: "ffn_gate_inp.scale", Folder: "router.scale"}, Epsilon: d.epsilon, Factor: inverseRoot(float32(d.Width))},
		nn.Linear{Name: nn.Weight("ffn_gate_inp", "router.proj"), Outputs: e.Count},
	}
	e.Scales = nn.Name{GGUF: "ffn_gate_inp.per_expert_scale", Folder: "router.per_expert_scale"}
	d.renameGGUF(layers, "ffn_down_exps.scale", e.Scales.GGUF)
	d.unstack(layers, e)
	return e
}
