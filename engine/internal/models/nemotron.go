package models

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/nn"
)

// Nemotron-H, Nano 2 and Nemotron 3 have one block in each layer, and no RoPE.
var _ = register(family{gguf: "nemotron_h", describe: describeNemotron})

var _ = register(family{
	gguf: "nemotron_h_moe", types: []string{"nemotron_h"}, classes: []string{"NemotronHForCausalLM"},
	beside: []string{"mtp"},
	defaults: `{"vocab_size": 131072, "hidden_size": 4096, "max_position_embeddings": 4096, "rms_norm_eps": 1e-5, "intermediate_size": 21504,
		"num_attention_heads": 32, "num_key_value_heads": 8, "head_dim": 128, "hybrid_override_pattern": "ME*-",
		"mamba_num_heads": 128, "mamba_head_dim": 64, "n_groups": 8, "ssm_state_size": 128, "conv_kernel": 4,
		"n_routed_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 7688, "moe_shared_expert_intermediate_size": 7688}`,
	describe: describeNemotron,
	head:     nemotronHead,
})

// A pattern has one of these for each layer.
const (
	nemotronMamba     = 'M'
	nemotronAttention = '*'
	nemotronNetwork   = '-'
	nemotronExperts   = 'E'
)

func describeNemotron(d *decoder) {
	pattern := beginNemotron(d)
	d.renameAll("backbone.", "model.")
	renameNemotronTensors(d)
	all := d.begin()
	layers := all - d.size(nextLayersKey, 0, 0, all-1)
	d.skipLayersFrom(layers, all)
	if len(pattern) != all {
		d.fail(checkpoint.Damaged("the model lists the kinds of %d layers, and has %d", len(pattern), all))
		return
	}

	keys := mambaKeys{"mamba_num_heads", "n_groups", "ssm_state_size", "conv_kernel", "use_conv_bias"}
	blocks := map[rune]nn.Block{
		nemotronMamba:     d.mamba(keys, func(heads int) int { return heads * d.size(key{folder: "mamba_head_dim"}, required, 1, maxHeadDim) }),
		nemotronAttention: d.attentionWithoutRope(),
	}
	if strings.ContainsRune(pattern, nemotronNetwork) {
		network := d.feedForward()
		network.Names = ungated(networkNames("", "mixer"))
		blocks[nemotronNetwork] = network
	}
	if strings.ContainsRune(pattern, nemotronExperts) {
		blocks[nemotronExperts] = nemotronMixture(d, layers)
	} else {
		d.Architecture = "nemotron_h"
		d.ignoreAll(key{folder: "moe_ n_routed_experts n_shared_experts routed_scaling_factor topk_group"})
	}
	for _, kind := range pattern[:layers] {
		if blocks[kind] == nil {
			d.fail(unsupported("the model has a layer of the kind %q", kind))
		}
		d.add(nn.Residual{d.norm("attn_norm", "norm"), blocks[kind]})
	}
}

// beginNemotron reads what a head needs too, and returns the pattern of the layers.
func beginNemotron(d *decoder) (pattern string) {
	d.activation = backend.SquaredReLU
	for name, usual := range map[string]string{"mamba_hidden_act": "silu", "mlp_hidden_act": "relu2"} {
		if activation := d.text(key{folder: name}, usual); activation != usual {
			d.fail(unsupported("the model's %s is %.40q", name, activation))
		}
	}
	if d.window() > 0 {
		d.fail(unsupported("the model has a sliding window"))
	}
	for own, usual := range map[string]string{
		"layer_norm_epsilon": "rms_norm_eps", "attention_head_dim": "head_dim",
		"mamba_n_groups": "n_groups", "mamba_d_conv": "conv_kernel", "mamba_conv_bias": "use_conv_bias", "mamba_dt_limit": "time_step_limit",
	} {
		d.readAs(own, usual)
	}
	d.ignoreAll(key{folder: "norm_eps mamba_state_dim rescale_prenorm_residual moe_shared_expert_overlap num_nextn_predict_layers"})
	if d.GGUF != nil {
		return nemotronPatternOfSizes(d)
	}
	pattern = nemotronPattern(d, "", "")
	d.assumeConfig(fmt.Sprintf(`{%q: %d}`, layersKey.folder, len(pattern)))
	return pattern
}

// nemotronPattern reads a config's list of layers, or its older string.
func nemotronPattern(d *decoder, prefix, usual string) string {
	letters := map[string]rune{recurrentLayer: nemotronMamba, fullLayer: nemotronAttention, "mlp": nemotronNetwork, "moe": nemotronExperts}
	var kinds []string
	var pattern []rune
	d.decode(prefix+"layers_block_type", &kinds)
	for _, kind := range kinds {
		letter, ok := letters[newLayerName(kind)]
		if !ok {
			d.fail(unsupported("the model has a layer of the kind %.40q", kind))
		}
		pattern = append(pattern, letter)
	}
	return cmp.Or(string(pattern), d.text(key{folder: prefix + "hybrid_override_pattern"}, usual))
}

// nemotronPatternOfSizes tells GGUF's layers by the sizes that are 0 in them.
func nemotronPatternOfSizes(d *decoder) string {
	pattern := make([]byte, d.layerCount())
	kvHeads, hidden := d.sizes(kvHeadsKey, len(pattern), 1, 0, maxHeads), d.sizes(hiddenKey, len(pattern), required, 0, maxLength)
	routes := d.expertCount(len(pattern)) > 0
	for layer := range pattern {
		switch {
		case hidden[layer] > 0 && routes:
			pattern[layer] = nemotronExperts
		case hidden[layer] > 0:
			pattern[layer] = nemotronNetwork
		case kvHeads[layer] > 0:
			pattern[layer] = nemotronAttention
		default:
			pattern[layer] = nemotronMamba
		}
	}
	return string(pattern)
}

// renameNemotronTensors tells the blocks apart, which a folder all calls the mixer.
func renameNemotronTensors(d *decoder) {
	pairs := []string{
		"model.embeddings.", "model.embed_tokens.", "model.embedding.", "model.embed_tokens.", "model.norm_f.", "model.norm.",
		"ffn_latent_in.", "ffn_latent_down.", "ffn_latent_out.", "ffn_latent_up.", // Ollama's
	}
	for module, parts := range map[string]string{"self_attn.": "q_proj k_proj v_proj o_proj", "mamba.": "in_proj out_proj conv1d dt_bias A_log D norm"} {
		for part := range strings.FieldsSeq(parts) {
			pairs = append(pairs, "mixer."+part, module+part)
		}
	}
	d.renameAll(pairs...)
}

func ungated(names nn.NetworkNames) nn.NetworkNames {
	names.Gate = nn.Name{}
	return names
}

func nemotronMixture(d *decoder, layers int) nn.Block {
	const module = "mixer."
	e := d.experts(layers, activeKey, module)
	e.Names = ungated(e.Names)
	d.routeAsDeepSeek(&e, module, backend.SigmoidScore)
	e.Latent = nn.LatentExperts{In: nn.Weight("ffn_latent_down", module+"fc1_latent_proj"), Out: nn.Weight("ffn_latent_up", module+"fc2_latent_proj")}
	if shape := d.shapeInAnyLayer(e.Latent.In.GGUF); len(shape) == 2 { // Ollama's files lack the key
		e.Latent.Width = shape[0]
	}
	e.Latent.Width = d.size(key{"moe_latent_size", "moe_latent_size"}, e.Latent.Width, 0, maxLength)
	d.unstack(layers, e)
	if count := d.size(key{"expert_shared_count", "n_shared_experts"}, 1, 0, maxLength); count != 1 {
		d.fail(unsupported("the model has %d shared experts", count))
	}
	hidden := d.size(key{"expert_shared_feed_forward_length", "moe_shared_expert_intermediate_size"}, required, 1, maxLength)
	return nn.Parallel{e, sharedExpert(e, hidden, module+"shared_experts")}
}

// nemotronHead is attention and experts. They are two layers in a folder, and one in GGUF.
func nemotronHead(d *decoder, of *nn.Model) nn.Head {
	beginNemotron(d)
	h := d.beginNextLayer(of, "mtp")
	if pattern := nemotronPattern(d, "mtp_", "*E"); pattern != "*E" {
		d.fail(unsupported("the head has the layers %.40q", pattern))
	}
	d.renameAll(
		"model.layers.0.enorm.weight", h.EmbeddingNorm.Name.Folder, "model.layers.0.hnorm.weight", h.HiddenNorm.Name.Folder,
		"model.layers.0.eh_proj.weight", h.Join.Folder, "model.layers.1.final_layernorm.weight", h.Norm.Name.Folder,
		"layers.1.norm.", "layers.0.post_attention_layernorm.", "layers.1.", "layers.0.",
	)
	renameNemotronTensors(d)
	d.add(
		nn.Residual{d.norm("attn_norm", "norm"), d.attentionWithoutRope()},
		nn.Residual{d.norm("post_attention_norm", "post_attention_layernorm"), nemotronMixture(d, 1)},
	)
	return h
}
