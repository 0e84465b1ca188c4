package models

import (
	"slices"
	"strconv"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/nn"
)

// GGUF has one name for all of these. R1, V3.1 and Kimi K2 are a V3 of other sizes.
var _ = register(family{
	gguf: "deepseek2", types: []string{"deepseek_v3", "kimi_k2", "kimi_k25"},
	classes: []string{"DeepseekV3ForCausalLM", "KimiK25ForConditionalGeneration", "Kimi_K25ForConditionalGeneration"},
	beside:  []string{"vision_tower", "mm_projector"},
	defaults: `{"vocab_size": 129280, "max_position_embeddings": 4096, "hidden_size": 7168, "intermediate_size": 18432,
		"num_hidden_layers": 61, "first_k_dense_replace": 3, "num_attention_heads": 128, ` + deepSeekHeads + `,
		"n_routed_experts": 256, "num_experts_per_tok": 8, "moe_intermediate_size": 2048, "n_shared_experts": 1,
		"n_group": 8, "topk_group": 4, "norm_topk_prob": true, "routed_scaling_factor": 2.5}`,
	describe: describeDeepSeek, head: deepSeekHead,
})

var _ = register(family{
	gguf: "deepseek2", types: []string{"deepseek_v2"}, classes: []string{"DeepseekV2ForCausalLM"},
	defaults: `{"vocab_size": 102400, "hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32,
		"num_attention_heads": 32, ` + deepSeekHeads + `, "n_routed_experts": 64, "moe_intermediate_size": 1407,
		"n_shared_experts": 2, "scoring_func": "softmax", "topk_method": "greedy"}`,
	describe: describeDeepSeek,
})

const deepSeekHeads = `"q_lora_rank": 1536, "kv_lora_rank": 512, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "v_head_dim": 128`

// GLM-4.7-Flash.
var _ = register(family{
	gguf: "deepseek2", types: []string{"glm4_moe_lite"}, classes: []string{"Glm4MoeLiteForCausalLM"},
	defaults: `{"vocab_size": 154880, "max_position_embeddings": 202752, "hidden_size": 2048, "intermediate_size": 10240,
		"num_hidden_layers": 47, "first_k_dense_replace": 1, "num_attention_heads": 20, "rms_norm_eps": 1e-5,
		"q_lora_rank": 768, "kv_lora_rank": 512, "qk_nope_head_dim": 192, "qk_rope_head_dim": 64, "v_head_dim": 256,
		"n_routed_experts": 64, "num_experts_per_tok": 4, "moe_intermediate_size": 1536, "n_shared_experts": 1,
		"norm_topk_prob": true, "routed_scaling_factor": 1.8}`,
	describe: describeDeepSeek, head: deepSeekHead,
})

// Ollama's name for that.
var _ = register(family{gguf: "glm4moelite", describe: describeDeepSeek, headFamily: "deepseek2"})

func describeDeepSeek(d *decoder) {
	// Only GGUF counts the draft head among the layers.
	all := d.begin()
	layers := all - d.size(nextLayersKey, 0, 0, all-1)
	d.readAs("num_mtp_layers", "num_nextn_predict_layers")
	d.skipLayersFrom(layers, all+d.size(key{folder: "num_nextn_predict_layers"}, 0, 0, maxLayers))
	d.ignore(key{folder: "projection_layer_norm_eps"}) // of Kimi's vision
	repairDeepSeek(d)

	attention, sparse := d.latentAttention(layers), deepSeekSparseLayers(d, layers)
	var mixture nn.Block
	if slices.Contains(sparse, true) {
		mixture = deepSeekMixture(d, layers)
	}
	for _, hasExperts := range sparse {
		if hasExperts {
			d.addPreNormed(attention, mixture)
		} else {
			d.addPreNormed(attention, d.feedForward())
		}
	}
}

// deepSeekHead has the model's embedding and output, of which its files may hold copies.
func deepSeekHead(d *decoder, of *nn.Model) nn.Head {
	h := d.beginNextLayer(of, "layers."+strconv.Itoa(d.layerCount()))
	if d.GGUF == nil {
		for _, module := range []string{"input_layernorm.", "self_attn.", "post_attention_layernorm.", "mlp."} {
			d.renameAll(module, "model.layers.0."+module)
		}
		d.renameAll("enorm.", "pre_fc_norm_embedding.", "hnorm.", "pre_fc_norm_hidden.", "eh_proj.", "fc.", "shared_head.norm.", "norm.")
	}
	repairDeepSeek(d)
	d.addPreNormed(d.latentAttention(1), deepSeekMixture(d, 1))
	return h
}

// repairDeepSeek assumes what converters long left out, for the models that it knows by their sizes.
func repairDeepSeek(d *decoder) {
	switch [2]int{d.Width, d.expertCount(1)} {
	case [2]int{5120, 160}: // V2
		d.assume("expert_group_count", 8)
		d.assume("expert_group_used_count", 3)
	case [2]int{7168, 256}: // V3
		d.assume("expert_group_count", 8)
		d.assume("expert_group_used_count", 4)
	case [2]int{7168, 384}: // Kimi K2
		d.assume("rope.scaling.yarn_beta_fast", 1)
	}
}

// deepSeekSparseLayers says of each layer whether it has experts.
func deepSeekSparseLayers(d *decoder, layers int) []bool {
	dense, period := d.denseLayers(), d.size(key{folder: "moe_layer_freq"}, 1, 1, maxLayers)
	var kinds []string
	d.decode("mlp_layer_types", &kinds)
	sparse := make([]bool, layers)
	for i := range sparse {
		sparse[i] = i >= dense && i%period == 0
		if i < len(kinds) {
			sparse[i] = kinds[i] == "sparse"
		}
	}
	return sparse
}

func deepSeekMixture(d *decoder, layers int) nn.Block {
	// V2 has the softmax and no bias. The first files of GLM name no score.
	isV2 := d.GGUF != nil && d.shapeInAnyLayer("exp_probs_b.bias") == nil
	score := backend.SigmoidScore
	if isV2 {
		score = backend.SoftmaxScore
	}
	experts := d.experts(layers, activeKey, "mlp.")
	experts.Normalise = d.flag(normaliseKey, false)
	d.routeAsDeepSeek(&experts, "mlp.", score)
	if isV2 {
		experts.ChoiceBias = nn.Name{}
	}
	d.unstack(layers, experts)
	return d.withSharedExperts(experts, "mlp.")
}
