package models

import (
	"slices"
	"strconv"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/nn"
)

var _ = register(family{
	gguf: "deepseek4", types: []string{"deepseek_v4"}, classes: []string{"DeepseekV4ForCausalLM"},
	beside: []string{"mtp"},
	defaults: `{"vocab_size": 129280, "hidden_size": 4096, "num_hidden_layers": 43, "max_position_embeddings": 1048576,
		"num_attention_heads": 64, "head_dim": 512, "q_lora_rank": 1024, "o_groups": 8, "o_lora_rank": 1024, "sliding_window": 128,
		"compress_rope_theta": 160000, "index_n_heads": 64, "index_head_dim": 128, "index_topk": 512,
		"hc_mult": 4, "hc_sinkhorn_iters": 20, "hc_eps": 1e-6, "num_hash_layers": 3, "swiglu_limit": 10,
		"n_routed_experts": 256, "num_experts_per_tok": 6, "n_shared_experts": 1, "moe_intermediate_size": 2048, "routed_scaling_factor": 1.5}`,
	describe: func(d *decoder) {
		all := d.begin()
		layers := all - v4NextLayers(d, all)
		d.skipLayersFrom(layers, all)
		d.ignoreAll(key{"embedding_length_out", "expert_dtype num_nextn_predict_layers dspark_"})
		renameV4(d)
		d.readStreams("hc_mult")
		d.Output.Merge = nn.Chain{v4Connection(d, v4LastConnection), d.norm("output_norm", "model.norm")}

		byToken := v4HashLayers(d, layers)
		d.RoutesByToken = slices.Contains(byToken, true)
		attention, experts := v4Attention(d, layers), v4Experts(d, layers)
		for i := range layers {
			own := experts
			if byToken[i] {
				own.ByToken, own.ChoiceBias = nn.Name{GGUF: "ffn_gate_tid2eid.weight", Folder: "ffn.gate.tid2eid"}, nn.Name{}
			}
			addV4Layer(d, i, attention[i], own)
		}
	},
	head: describeV4Head,
})

var v4LastConnection = nn.Name{GGUF: "output_hc", Folder: "model.hc_head"}

func v4Connection(d *decoder, name nn.Name, body ...nn.Block) nn.HyperConnection {
	const maxRounds = 1000
	return nn.HyperConnection{
		Name: name, Body: body, NormEpsilon: d.epsilon,
		Epsilon: d.factor(key{"hyper_connection.epsilon", "hc_eps"}, required, 0, 1),
		Rounds:  d.size(key{"hyper_connection.sinkhorn_iterations", "hc_sinkhorn_iters"}, required, 1, maxRounds),
	}
}

func addV4Layer(d *decoder, layer int, attention nn.CompressedAttention, experts nn.Experts) {
	experts.Limit = v4Limit(d, "swiglu_clamp_exp", layer)
	shared := sharedExpert(experts, experts.Hidden*d.size(key{"expert_shared_count", "n_shared_experts"}, 1, 1, maxLength/experts.Hidden), "")
	shared.Names, shared.Limit = v4Names(shared.Names, "ffn.shared_experts."), v4Limit(d, "swiglu_clamp_shexp swiglu_clamp_exp", layer)
	d.add(
		v4Connection(d, nn.Name{GGUF: "hc_attn", Folder: "hc_attn"}, d.norm("attn_norm", "attn_norm"), attention),
		v4Connection(d, nn.Name{GGUF: "hc_ffn", Folder: "hc_ffn"}, d.norm("ffn_norm", "ffn_norm"), nn.Parallel{experts, shared}),
	)
}

// v4Limit reads what bounds a network's products. GGUF may list it for each layer.
func v4Limit(d *decoder, gguf string, layer int) float32 {
	k := key{gguf, "swiglu_limit"}
	if d.GGUF != nil {
		if list, err := d.GGUF.Floats(d.name(k)); err == nil && layer < len(list) && list[layer] >= 0 {
			return list[layer]
		}
	}
	return d.factor(k, required, 0, maxLength)
}

func v4Names(n nn.NetworkNames, module string) nn.NetworkNames {
	n.Gate.Folder, n.Up.Folder, n.Down.Folder = module+"w1.weight", module+"w3.weight", module+"w2.weight"
	return n
}

func v4Experts(d *decoder, layers int) nn.Experts {
	e := d.experts(layers, activeKey, "ffn.")
	d.routeAsDeepSeek(&e, "ffn.", backend.SqrtSoftplusScore)
	e.Names, e.ChoiceBias.Folder = v4Names(e.Names, "ffn.experts.%d."), "ffn.gate.bias"
	if d.GGUF == nil { // whatever other keys a config has
		e.Normalise, e.Groups, e.ActiveGroups = true, 1, 1
	}
	d.unstack(layers, e)
	return e
}

// v4HashLayers says of each layer whether a table names each token's experts.
func v4HashLayers(d *decoder, layers int) []bool {
	var types []string
	d.decode("mlp_layer_types", &types)
	first, byToken := d.size(key{"hash_layer_count", "num_hash_layers"}, 0, 0, maxLayers), make([]bool, layers)
	for i := range byToken {
		switch {
		case types == nil:
			byToken[i] = i < first
		case i >= len(types):
			d.fail(checkpoint.Damaged("mlp_layer_types lists %d layers of %d", len(types), layers))
		case types[i] == "hash_moe":
			byToken[i] = true
		case types[i] != "moe":
			d.fail(unsupported("the model has %.40q among its mlp_layer_types", types[i]))
		}
	}
	return byToken
}

// v4NextLayers returns how many of a GGUF file's layers are a head's. Files that leave
// the head out may have the key all the same.
func v4NextLayers(d *decoder, all int) int {
	n := d.size(nextLayersKey, 0, 0, maxLayers)
	if n >= all || !d.hasTensor(v4Join.InLayer(all-n)) {
		return 0
	}
	return n
}

var v4Join = nn.Weight("nextn.eh_proj", "e_proj")

// describeV4Head reads one more layer, with a window alone. It has its own last hyper-connection.
func describeV4Head(d *decoder, of *nn.Model) nn.Head {
	layer := d.layerCount() - d.size(nextLayersKey, 0, 0, maxLayers)
	listV4Head(d, d.inFile(nn.Name{GGUF: "blk." + strconv.Itoa(layer) + ".", Folder: "mtp.0."}))
	if !d.hasTensor(v4Join) { // the heads of DSpark, which guess otherwise, have none
		d.fail(errNoHead)
	}
	d.readSizes()
	d.readStreams("hc_mult")
	if d.Width != of.Width || d.Streams != of.Streams {
		d.fail(errOtherModel)
	}
	attention, _ := v4Window(d)
	addV4Layer(d, max(0, layer), attention, v4Experts(d, 1))
	h := nn.Head{
		EmbeddingNorm: new(d.norm("nextn.enorm", "enorm")), HiddenNorm: new(d.norm("nextn.hnorm", "hnorm")), Join: v4Join,
		Merge: nn.Chain{v4Connection(d, v4LastConnection), d.norm("nextn.shared_head_norm", "norm")},
	}
	if d.GGUF == nil {
		h.JoinHidden = nn.Weight("nextn.h_proj", "h_proj")
	}
	return h
}
