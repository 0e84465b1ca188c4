package models

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
	"github.com/goclust/goclust/engine/internal/nn"
)

const lfm2Defaults = `"vocab_size": 65536, "max_position_embeddings": 128000, "num_hidden_layers": 32, "num_attention_heads": 32,
	"num_key_value_heads": 8, "rms_norm_eps": 1e-5, "rope_theta": 1e6, "tie_word_embeddings": true, "conv_L_cache": 3`

// LFM2 has a short convolution in most layers. LFM2.5 is one too.
var _ = register(family{
	gguf: "lfm2", types: []string{"lfm2"}, classes: []string{"Lfm2ForCausalLM"},
	defaults: `{"hidden_size": 2560, "intermediate_size": 12288, ` + lfm2Defaults + `}`,
	describe: func(d *decoder) {
		layers := beginLFM2(d)
		network := lfm2Network(d, lfm2Hidden(d))
		addLFM2Layers(d, layers, func(int) nn.Block { return network })
	},
})

var _ = register(family{
	gguf: "lfm2moe", types: []string{"lfm2_moe"}, classes: []string{"Lfm2MoeForCausalLM"},
	defaults: `{"hidden_size": 2048, "intermediate_size": 7168, "moe_intermediate_size": 1792, "num_experts": 32, "num_experts_per_tok": 4,
		"num_dense_layers": 2, ` + lfm2Defaults + `}`,
	describe: func(d *decoder) {
		layers := beginLFM2(d)
		dense := d.size(key{"leading_dense_block_count", "num_dense_layers"}, 0, 0, maxLayers)
		network, experts := lfm2Network(d, d.feedForward().Hidden), lfm2Experts(d, layers)
		addLFM2Layers(d, layers, func(layer int) nn.Block {
			if layer < dense {
				return network
			}
			return experts
		})
	},
})

func beginLFM2(d *decoder) int {
	d.readAs("norm_eps", "rms_norm_eps")
	d.readAs("tie_embedding", "tie_word_embeddings")
	// These repeat other keys, or say what every LFM2 does.
	for _, name := range []string{"block_dim", "block_norm_eps", "block_use_swiglu", "conv_dim", "conv_dim_out", "num_heads"} {
		d.ignore(key{folder: name})
	}
	d.renameAll("token_embd_norm.", "output_norm.", "model.embedding_norm.", "model.norm.", "self_attn.out_proj.", "self_attn.o_proj.",
		"q_layernorm.", "q_norm.", "k_layernorm.", "k_norm.", ".w1.", ".gate_proj.", ".w3.", ".up_proj.", ".w2.", ".down_proj.")
	return d.begin()
}

func addLFM2Layers(d *decoder, layers int, network func(layer int) nn.Block) {
	attention := d.withHeadNorms(d.attention(ropeForm{}))
	convolution := nn.ShortConv{Taps: d.size(key{"shortconv.l_cache", "conv_L_cache"}, required, 1, maxTaps)}
	var attending []modelfile.Whole
	d.decode("full_attn_idxs", &attending)
	unlisted := func(layer int) bool { return attending != nil && !slices.Contains(attending, modelfile.Whole(layer)) }
	for layer, convolves := range d.recurrentLayers(layers, "conv", unlisted) {
		var mixer nn.Block = attention
		if convolves {
			mixer = convolution
		}
		d.add(
			nn.Residual{d.norm("attn_norm", "operator_norm"), mixer},
			nn.Residual{d.norm("ffn_norm", "ffn_norm"), network(layer)},
		)
	}
}

func lfm2Network(d *decoder, hidden int) nn.FeedForward {
	network := d.feedForwardOf(hidden)
	network.Names = networkNames("", "feed_forward")
	return network
}

// lfm2Hidden returns the width of the networks. A config has that of an ungated one with as many
// weights, and so have some of Ollama's files.
func lfm2Hidden(d *decoder) int {
	if shape, _ := d.Checkpoint.Shape("blk.0.ffn_up.weight"); len(shape) == 2 {
		return d.bounded(hiddenKey, shape[0], 1, maxLength)
	}
	d.readAs("block_ff_dim", hiddenKey.folder)
	hidden := d.feedForward().Hidden
	d.ignore(key{folder: "block_ffn_dim_multiplier"})
	if !d.flag(key{folder: "block_auto_adjust_ff_dim"}, d.GGUF == nil) {
		return hidden
	}
	unit := d.size(key{folder: "block_multiple_of"}, 256, 1, maxLength)
	hidden = int(min(max(0, d.number(key{folder: "block_ffn_dim_multiplier"}, 1)), maxLength) * float64(2*hidden/3))
	return d.bounded(hiddenKey, (hidden+unit-1)/unit*unit, 1, maxLength)
}

func lfm2Experts(d *decoder, layers int) nn.Experts {
	const module = "feed_forward."
	e := d.experts(layers, activeKey, module)
	d.routeAsDeepSeek(&e, module, backend.SigmoidScore)
	e.ChoiceBias.Folder, e.Epsilon = module+"expert_bias", 1e-6
	if !d.flag(key{folder: "use_expert_bias"}, d.GGUF == nil || d.shapeInAnyLayer(e.ChoiceBias.GGUF) != nil) {
		e.ChoiceBias = nn.Name{}
	}
	d.unstack(layers, e)
	return e
}
