package models

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/nn"
)

const qwen4Defaults = qwen35Defaults + `, "hidden_size": 2048, "num_hidden_layers": 40, "num_key_value_heads": 2, "hc_count": 4, "hc_lowrank": 320,
	"indexer_head_dim": 256, "indexer_budget": 2048, "indexer_compress_ratio": 4`

// Qwen3.8-Flash-Next is Qwen3.5 with four residual streams in place of norms, an index
// that makes attention sparse, and embeddings of n-grams.
var _ = register(qwen4Family(family{
	gguf: "qwen4exp", types: []string{"qwen4_exp", "qwen4_exp_text", "qwen4_moe", "qwen4_moe_text"},
	classes: []string{"Qwen4ExpForConditionalGeneration", "Qwen4ExpForCausalLM", "Qwen4MoeForConditionalGeneration", "Qwen4MoeForCausalLM"},
	defaults: `{` + qwen4Defaults + `, "indexer_n_heads": 4, "num_experts": 512, "num_experts_per_tok": 10,
		"moe_intermediate_size": 512, "shared_expert_intermediate_size": 512}`,
}, func(d *decoder, layers int) nn.Block {
	return qwen35Mixture(d, layers, d.flag(key{folder: "norm_topk_prob"}, true))
}))

// GGUF has no name for the dense form yet.
var _ = register(qwen4Family(family{
	gguf: "qwen4", types: []string{"qwen4", "qwen4_text"}, classes: []string{"Qwen4ForConditionalGeneration", "Qwen4ForCausalLM"},
	defaults: `{` + qwen4Defaults + `, "indexer_n_heads": 16, "intermediate_size": 12288}`,
}, func(d *decoder, _ int) nn.Block { return d.feedForward() }))

func qwen4Family(f family, network func(d *decoder, layers int) nn.Block) family {
	f.beside, f.readsItself = qwen35Beside, nGramTensors.MatchString
	f.describe = func(d *decoder) {
		layers := beginQwen35(d)
		readQwen4Streams(d, layers)
		d.Images = qwen35Images(d)
		addQwen4Layers(d, layers, network(d, layers))
		d.Output.Merge = streamMixer(d, "output_hc", "model.hyper_connection_mixer")
	}
	f.head = func(d *decoder, of *nn.Model) nn.Head {
		h := beginQwen35Head(d, of)
		readQwen4Streams(d, 1)
		if d.Streams != of.Streams {
			d.fail(errOtherModel)
		}
		attention := qwen35Attention(d)
		attention.Index = (&decoder{Model: of}).firstAttention().Index // only for its budget
		d.add(qwen4Layer(d, attention, network(d, 1))...)
		if d.GGUF == nil {
			h.Join, h.JoinHidden = nn.Weight("e_proj", "fc_embedding"), nn.Weight("h_proj", "fc_hidden")
		}
		h.NormsEachStream, h.Merge = true, streamMixer(d, "nextn.hc_head", "hyper_connection_mixer")
		return h
	}
	return f
}

var rankKey = key{"hyper_connection.low_rank", "hc_lowrank"}

func readQwen4Streams(d *decoder, layers int) {
	d.readStreams("hc_count")
	rank := d.size(rankKey, required, 1, maxLength)
	for _, name := range []string{"hc_attn", "hc_ffn"} {
		d.unmerge(layers, d.Streams*d.Width, name+"_down_inject", mergedPart{name + "_down", rank}, mergedPart{name + "_inject", d.Streams})
	}
}

func addQwen4Layers(d *decoder, layers int, network nn.Block) {
	attention, deltaNet := qwen4Attention(d), qwen35DeltaNet(d, layers)
	if d.GGUF != nil {
		deltaNet.Gate = backend.Sigmoid // which has no key there
	}
	queries := attention.Index.Heads * attention.Index.Dim
	d.unfuse(layers, nn.Weight("indexer.qk_proj", "self_attn.indexer.index_qk_proj"), part{nn.IndexQueryName, queries}, part{nn.IndexKeyName, attention.Index.Dim})
	renameSparseLayers(d)
	nGramLayer, nGramInput := d.nGrams(layers)
	period := d.size(key{"full_attention_interval", "full_attention_interval"}, 4, 1, maxLength)
	runs := d.sizes(runKey, layers, 0, 0, maxLength)
	for i, recurrent := range d.layerKinds(layers, "linear_attention", "attention.recurrent_layers", allBut(period)) {
		var mixer nn.Block = attention
		if recurrent {
			mixer = deltaNet
		} else if runs[i] == 0 {
			d.fail(unsupported("the model's attention is sparse in only some layers"))
		}
		layer := qwen4Layer(d, mixer, network)
		if i == nGramLayer {
			layer = slices.Insert(layer, 0, nGramInput)
		}
		d.add(layer...)
	}
}

func qwen4Layer(d *decoder, mixer, network nn.Block) nn.Chain {
	residual := func(gguf, module string, body nn.Block) nn.Block {
		return nn.GatedResidual{Mixer: streamMixer(d, gguf, module), Gates: nn.Weight(gguf+"_inject", module+".block_inject_weight"), Body: nn.Chain{body}}
	}
	return nn.Chain{residual("hc_attn", "attn_hyper_connection", mixer), residual("hc_ffn", "mlp_hyper_connection", network)}
}

func streamMixer(d *decoder, gguf, module string) nn.StreamMixer {
	return nn.StreamMixer{
		Norm: d.norm(gguf+"_norm", module+".hc_norm"), Rank: d.size(rankKey, required, 1, maxLength),
		Down: nn.Weight(gguf+"_down", module+".input_mix_weight_down"), Up: nn.Weight(gguf+"_up", module+".input_mix_weight_up"),
	}
}

var runKey = key{"attention.compress_ratios", "indexer_compress_ratio"}

func qwen4Attention(d *decoder) nn.Attention {
	const mostIndexHeads = 256
	a := qwen35Attention(d)
	x := &nn.Index{
		Heads:     d.size(key{"attention.indexer.head_count", "indexer_n_heads"}, required, 1, mostIndexHeads),
		Dim:       d.size(key{"attention.indexer.key_length", "indexer_head_dim"}, required, 1, maxHeadDim),
		Budget:    d.size(key{"attention.indexer.top_k", "indexer_budget"}, required, 1, maxLength),
		Run:       d.size(runKey, required, 1, maxLength),
		QueryNorm: d.norm("indexer.q_norm", "self_attn.indexer.q_layernorm"), KeyNorm: d.norm("indexer.k_norm", "self_attn.indexer.k_layernorm"),
	}
	d.size(key{folder: "indexer_kv_heads"}, 1, 1, 1)
	switch {
	case x.Budget%x.Run != 0 || x.Dim < 2*len(a.Rope.Freqs):
		d.fail(checkpoint.Damaged("the index's budget of %d or its heads of %d do not fit runs of %d and RoPE", x.Budget, x.Dim, x.Run))
	case 8%x.Run != 0 || x.Dim != backend.Stride(x.Dim):
		d.fail(unsupported("the model's index has runs of %d positions and heads of %d", x.Run, x.Dim))
	}
	a.Index = x
	return a
}

// renameSparseLayers is for the names that versions of transformers have given them.
func renameSparseLayers(d *decoder) {
	if types := d.Config["layer_types"]; types != nil {
		d.Config["layer_types"] = json.RawMessage(strings.NewReplacer("indexed_attention", fullLayer, "qwen_sparse_attention", fullLayer).Replace(string(types)))
	}
}
