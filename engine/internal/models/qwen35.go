package models

import (
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/nn"
)

const qwen35Defaults = `"vocab_size": 248320, "max_position_embeddings": 32768, "num_attention_heads": 16, "head_dim": 256,
	"partial_rotary_factor": 0.25, "linear_conv_kernel_dim": 4, "linear_key_head_dim": 128, "linear_value_head_dim": 128,
	"linear_num_key_heads": 16, "linear_num_value_heads": 32`

var qwen35Beside = []string{"visual", "mtp", "v", "mm"}

// Qwen3.6 and 3.8 are a qwen35 too.
var _ = register(family{
	gguf: "qwen35", types: []string{"qwen3_5", "qwen3_5_text"}, classes: []string{"Qwen3_5ForConditionalGeneration", "Qwen3_5ForCausalLM"},
	beside:   qwen35Beside,
	defaults: `{"hidden_size": 4096, "num_hidden_layers": 32, "num_key_value_heads": 4, "intermediate_size": 12288, ` + qwen35Defaults + `}`,
	describe: func(d *decoder) {
		layers := beginQwen35(d)
		d.Images = qwen35Images(d)
		addQwen35Layers(d, layers, d.feedForward())
	},
	head: func(d *decoder, of *nn.Model) nn.Head {
		h := beginQwen35Head(d, of)
		addQwen35Layer(d, qwen35Attention(d), d.feedForward())
		return h
	},
})

var _ = register(family{
	gguf: "qwen35moe", types: []string{"qwen3_5_moe", "qwen3_5_moe_text"}, classes: []string{"Qwen3_5MoeForConditionalGeneration", "Qwen3_5MoeForCausalLM"},
	beside: qwen35Beside,
	defaults: `{"hidden_size": 2048, "num_hidden_layers": 40, "num_key_value_heads": 2, "num_experts": 256, "num_experts_per_tok": 8,
		"moe_intermediate_size": 512, "shared_expert_intermediate_size": 512, ` + qwen35Defaults + `}`,
	describe: func(d *decoder) {
		layers := beginQwen35(d)
		d.Images = qwen35Images(d)
		addQwen35Layers(d, layers, qwen35Mixture(d, layers, true))
	},
	head: func(d *decoder, of *nn.Model) nn.Head {
		h := beginQwen35Head(d, of)
		addQwen35Layer(d, qwen35Attention(d), qwen35Mixture(d, 1, true))
		return h
	},
})

func qwen35Mixture(d *decoder, layers int, normalise bool) nn.Block {
	experts := d.experts(layers, activeKey, "mlp.")
	experts.Normalise = normalise
	d.unstack(layers, experts)
	shared := d.feedForwardOf(d.size(key{"expert_shared_feed_forward_length", "shared_expert_intermediate_size"}, experts.Hidden, 1, maxLength))
	shared.Names = networkNames("_shexp", "mlp.shared_expert")
	return nn.Parallel{experts, nn.Gated{Gate: nn.Weight("ffn_gate_inp_shexp", "mlp.shared_expert_gate"), Body: shared}}
}

// beginQwen35 leaves out the draft head, which GGUF counts among the layers.
func beginQwen35(d *decoder) int {
	d.centreNorms()
	all := d.begin()
	layers := all - d.size(nextLayersKey, 0, 0, all-1)
	d.skipLayersFrom(layers, all)
	return layers
}

func beginQwen35Head(d *decoder, of *nn.Model) nn.Head {
	d.centreNorms()
	return d.beginNextLayer(of, "mtp")
}

func addQwen35Layers(d *decoder, layers int, network nn.Block) {
	attention, deltaNet := qwen35Attention(d), qwen35DeltaNet(d, layers)
	if deltaNet.Gate != backend.SiLU {
		d.fail(unknownSetting(outputGateKey.folder))
	}
	d.renameGGUF(layers, "ssm_dt", "ssm_dt.bias") // Ollama's
	period := d.size(key{"full_attention_interval", "full_attention_interval"}, 4, 1, maxLength)
	for _, recurrent := range d.layerKinds(layers, "linear_attention", "attention.recurrent_layers", allBut(period)) {
		var mixer nn.Block = attention
		if recurrent {
			mixer = deltaNet
		}
		addQwen35Layer(d, mixer, network)
	}
}

func addQwen35Layer(d *decoder, mixer, network nn.Block) {
	d.add(
		nn.Residual{d.norm("attn_norm", "input_layernorm"), mixer},
		nn.Residual{d.norm("post_attention_norm", "post_attention_layernorm"), network},
	)
}

func qwen35Attention(d *decoder) nn.Attention {
	a := d.withHeadNorms(d.attention(ropeForm{partial: true}))
	a.Gated = true
	return a
}

var outputGateKey = key{folder: "output_gate_type"}

func qwen35DeltaNet(d *decoder, layers int) nn.DeltaNet {
	const maxTaps = 16
	net := nn.DeltaNet{
		KeyHeads:   d.size(key{"ssm.group_count", "linear_num_key_heads"}, required, 1, maxHeads),
		ValueHeads: d.size(key{"ssm.time_step_rank", "linear_num_value_heads"}, required, 1, maxHeads),
		KeyDim:     d.size(key{"ssm.state_size", "linear_key_head_dim"}, required, 1, maxHeadDim),
		Taps:       d.size(key{"ssm.conv_kernel", "linear_conv_kernel_dim"}, required, 1, maxTaps),
		Epsilon:    d.epsilon, Converted: d.GGUF != nil,
	}
	values := d.size(key{gguf: "ssm.inner_size"}, net.ValueHeads*net.KeyDim, 1, maxHeadDim*net.ValueHeads)
	net.ValueDim = d.size(key{folder: "linear_value_head_dim"}, values/net.ValueHeads, 1, maxHeadDim)
	if net.ValueHeads%net.KeyHeads != 0 {
		d.fail(checkpoint.Damaged("%d value heads cannot share %d key heads evenly", net.ValueHeads, net.KeyHeads))
	}
	switch gate := d.text(outputGateKey, "silu"); gate {
	case "silu", "swish":
	case "sigmoid":
		net.Gate = backend.Sigmoid
	default:
		d.fail(unsupported("the model's output_gate_type is %.40q", gate))
	}
	if reordered := (key{gguf: "ssm.v_head_reordered"}); !d.flag(reordered, true) {
		d.fail(unknownSetting(d.name(reordered)))
	}
	values = net.ValueHeads * net.ValueDim
	d.unmerge(layers, d.Width, "attn_qkv_gate", mergedPart{"attn_qkv", 2*net.KeyHeads*net.KeyDim + values}, mergedPart{"attn_gate", values})
	d.unmerge(layers, d.Width, "ssm_beta_alpha", mergedPart{"ssm_beta", net.ValueHeads}, mergedPart{"ssm_alpha", net.ValueHeads})
	return net
}

// A mergedPart is one of two matrices that read the same input, which newer converters store as one.
type mergedPart struct {
	name string
	rows int
}

func (d *decoder) unmerge(layers, cols int, both string, first, second mergedPart) {
	for layer := 0; layer < layers && d.GGUF != nil; layer++ {
		name := func(module string) string { return nn.Weight(module, "").InLayer(layer).GGUF }
		d.fail(d.Divide(name(both), []int{first.rows + second.rows, cols},
			checkpoint.Piece{Name: name(first.name), Rows: first.rows}, checkpoint.Piece{Name: name(second.name), Rows: second.rows}))
	}
}
