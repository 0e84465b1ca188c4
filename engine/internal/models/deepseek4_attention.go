package models

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
	"github.com/goclust/goclust/engine/internal/nn"
)

// v4Window returns the attention of a layer that has no entries, and the RoPE of those that have.
func v4Window(d *decoder) (a nn.CompressedAttention, withEntries nn.Rope) {
	a = nn.CompressedAttention{
		Heads: d.heads(), HeadDim: d.size(key{"attention.key_length", "head_dim"}, required, 2, maxHeadDim),
		QueryRank: d.size(key{"attention.q_lora_rank", "q_lora_rank"}, required, 1, maxLength),
		Groups:    d.size(key{"attention.output_group_count", "o_groups"}, required, 1, maxHeads),
		GroupRank: d.size(key{"attention.output_lora_rank", "o_lora_rank"}, required, 1, maxLength),
		Window:    d.size(key{"attention.sliding_window", "sliding_window"}, required, 2, maxLength), Epsilon: d.epsilon,
	}
	d.size(kvHeadsKey, 1, 1, 1)
	d.expect("attention.value_length", a.HeadDim)
	if a.Heads%a.Groups != 0 {
		d.fail(checkpoint.Damaged("%d heads do not make %d equal groups", a.Heads, a.Groups))
	}
	if a.GroupRank != backend.Stride(a.GroupRank) {
		d.fail(unsupported("the model narrows each group of heads to %d numbers, and not a multiple of 16", a.GroupRank))
	}
	a.Rope, withEntries = v4Ropes(d, a.HeadDim)
	return a, withEntries
}

// v4Attention returns each layer's.
func v4Attention(d *decoder, layers int) []nn.CompressedAttention {
	const maxKept = 1 << 16
	window, rope := v4Window(d)
	index := nn.EntryIndex{
		Heads:   d.size(key{"attention.indexer.head_count", "index_n_heads"}, required, 1, maxHeads),
		HeadDim: d.size(key{"attention.indexer.key_length", "index_head_dim"}, required, 2*len(rope.Freqs), maxHeadDim),
		Keep:    d.size(key{"attention.indexer.top_k", "index_topk"}, required, 1, maxKept),
	}
	all, ratios := slices.Repeat([]nn.CompressedAttention{window}, layers), v4Ratios(d)
	for i, kind := range v4LayerKinds(d, layers) {
		switch a := &all[i]; kind {
		case slidingLayer:
		case sparseLayer:
			a.Rope, a.Ratio, a.Index = rope, ratios[kind], index
		case heavyLayer:
			a.Rope, a.Ratio = rope, ratios[kind]
		default:
			d.fail(unsupported("the model has %.40q among its kinds of layer", kind))
		}
	}
	return all
}

const (
	sparseLayer = "compressed_sparse_attention"
	heavyLayer  = "heavily_compressed_attention"
)

// v4Kinds are what the usual ratios stand for.
var v4Kinds = map[int]string{0: slidingLayer, 4: sparseLayer, 128: heavyLayer}

// v4LayerKinds reads either list, which may go on with the layers of a draft head.
func v4LayerKinds(d *decoder, layers int) (kinds []string) {
	var ratios []modelfile.Whole
	d.decode("layer_types", &kinds)
	d.decode("compress_ratios", &ratios)
	if name := d.name(key{gguf: "attention.compress_ratios"}); d.GGUF != nil {
		listed, err := d.GGUF.Ints(name)
		d.fail(err)
		for _, ratio := range listed {
			ratios = append(ratios, modelfile.Whole(ratio))
		}
	}
	switch {
	case kinds != nil:
	case ratios != nil || d.GGUF != nil:
		for _, ratio := range ratios[:min(layers, len(ratios))] {
			kinds = append(kinds, cmp.Or(v4Kinds[int(ratio)], "a ratio of "+strconv.Itoa(int(ratio))))
		}
	default: // as in V4 Pro
		kinds = append([]string{heavyLayer, heavyLayer}, slices.Repeat([]string{heavyLayer, sparseLayer}, layers)...)
	}
	if len(kinds) < layers {
		d.fail(checkpoint.Damaged("the kinds of attention are listed for %d layers of %d", len(kinds), layers))
	}
	return kinds[:min(layers, len(kinds))]
}

func v4Ratios(d *decoder) map[string]int {
	rates := map[string]modelfile.Whole{sparseLayer: 4, heavyLayer: 128}
	d.decode("compress_rates", &rates)
	ratios := map[string]int{}
	for _, k := range [][2]string{{sparseLayer, "compress_rate_csa"}, {heavyLayer, "compress_rate_hca"}} {
		ratio := d.size(key{folder: k[1]}, int(rates[k[0]]), 1, maxLength)
		if backend.PageTokens%ratio != 0 {
			d.fail(unsupported("the model compresses by %d, and not by a divisor of %d", ratio, backend.PageTokens))
		}
		ratios[k[0]] = ratio
	}
	return ratios
}
