package models

import (
	"fmt"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/nn"
)

var _ = register(family{
	gguf: "gpt-oss", types: []string{"gpt_oss"}, classes: []string{"GptOssForCausalLM"},
	defaults: `{"head_dim": 64, "num_key_value_heads": 8, "sliding_window": 128, "max_position_embeddings": 131072, "rms_norm_eps": 1e-5,
		"num_local_experts": 128, "num_experts_per_tok": 4, "rope_theta": 150000}`,
	describe: func(d *decoder) { describeGPTOSS(d, ropeForm{smooth: true}) },
})

// Ollama's first converter had its own names.
var _ = register(family{
	gguf: "gptoss",
	describe: func(d *decoder) {
		layers := d.layerCount()
		d.renameGGUF(layers, "attn_out.weight", nn.AttentionOutName.GGUF)
		d.renameGGUF(layers, "attn_out.bias", nn.BiasOf(nn.AttentionOutName).Name.GGUF)
		d.renameGGUF(layers, "attn_sinks", nn.SinksName.GGUF)
		d.renameGGUF(layers, "ffn_norm.weight", "post_attention_norm.weight")
		describeGPTOSS(d, ropeForm{smooth: true, scaling: "yarn"})
	},
})

func describeGPTOSS(d *decoder, form ropeForm) {
	layers := d.begin()
	d.assumeRope(`{"rope_type": "yarn", "factor": 32, "original_max_position_embeddings": 4096, "truncate": false}`)
	attention, experts := d.attention(form), gptOSSExperts(d, layers)
	attention.Biases, attention.Sinks = true, true
	unfuseGPTOSS(d, layers, attention)
	for _, attention.Window = range d.windows(layers, 2) {
		d.add(
			nn.Residual{d.norm("attn_norm", "input_layernorm"), attention, nn.BiasOf(nn.AttentionOutName)},
			nn.Residual{d.norm("post_attention_norm", "post_attention_layernorm"), experts},
		)
	}
}

func gptOSSExperts(d *decoder, layers int) nn.Experts {
	if shape, _ := d.Checkpoint.Shape("blk.0.ffn_gate_exps.weight"); len(shape) == 3 {
		d.assume(expertsHiddenKey.gguf, float64(shape[1])) // which Ollama leaves out
	}
	e, router := d.experts(layers, activeKey, "mlp."), nn.Weight("ffn_gate_inp", "mlp.router")
	e.Router = nn.Chain{nn.Linear{Name: router, Outputs: e.Count}, nn.BiasOf(router)}
	e.Activation, e.Offset, e.Biases, e.Normalise = backend.QuickGELU, 1, true, true
	e.Limit = d.factor(key{folder: "swiglu_limit"}, 7, smallestFactor, maxLength)
	if d.number(key{folder: "swiglu_alpha"}, 1.702) != 1.702 {
		d.fail(unknownSetting("swiglu_alpha"))
	}
	d.ignore(key{folder: "experts_per_token"}) // OpenAI's own name for num_experts_per_tok
	for layer := 0; d.GGUF == nil && layer < layers && d.err == nil; layer++ {
		untangleGPTOSS(d, layer, e)
	}
	d.unstack(layers, e)
	return e
}

// untangleGPTOSS is for folders, whose experts have a row for each input, and gates that
// alternate with their units.
func untangleGPTOSS(d *decoder, layer int, e nn.Experts) {
	name := func(stack string) string { return nn.Name{Folder: "mlp.experts." + stack}.InLayer(layer).Folder }
	d.fail(d.Transpose(name("down_proj"), e.Count, d.Width, e.Hidden))
	d.fail(d.Transpose(name("gate_up_proj"), e.Count, 2*e.Hidden, d.Width))
	d.fail(d.Deinterleave(name("gate_up_proj"), e.Count, e.Hidden, d.Width))
	d.fail(d.Deinterleave(name("gate_up_proj_bias"), e.Count, e.Hidden, 1))
	var biases []checkpoint.Piece
	for expert := range e.Count {
		for _, matrix := range []nn.Name{e.Names.Gate, e.Names.Up} {
			biases = append(biases, checkpoint.Piece{Name: fmt.Sprintf(nn.BiasOf(matrix).Name.InLayer(layer).Folder, expert), Rows: e.Hidden})
		}
	}
	d.fail(d.Divide(name("gate_up_proj_bias"), []int{e.Count, 2 * e.Hidden, 1}, biases...))
}

// unfuseGPTOSS is for files that Ollama made from OpenAI's own layout.
func unfuseGPTOSS(d *decoder, layers int, a nn.Attention) {
	fused, queries, keys := nn.Weight("attn_qkv", "self_attn.qkv_proj"), a.Heads*a.HeadDim, a.KVHeads*a.HeadDim
	parts := []part{{nn.QueryName, queries}, {nn.KeyName, keys}, {nn.ValueName, keys}}
	d.unfuse(layers, fused, parts...)
	for layer := range layers {
		var biases []checkpoint.Piece
		for _, p := range parts {
			biases = append(biases, checkpoint.Piece{Name: d.inFile(nn.BiasOf(p.name).Name.InLayer(layer)), Rows: p.rows})
		}
		d.fail(d.Divide(d.inFile(nn.BiasOf(fused).Name.InLayer(layer)), []int{queries + 2*keys, 1}, biases...))
	}
}
