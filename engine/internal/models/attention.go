package models

import (
	"cmp"
	"math"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/nn"
)

func (d *decoder) heads() int {
	return d.size(key{"attention.head_count", "num_attention_heads"}, required, 1, maxHeads)
}

// attention returns that of a model whose layers have heads of one size.
func (d *decoder) attention(form ropeForm) nn.Attention {
	a := d.attentionHeads()
	a.Rope = d.rope(a.HeadDim, form)
	return a
}

// attentionWithoutRope is for a model that has none, whatever its keys say.
func (d *decoder) attentionWithoutRope() nn.Attention {
	d.ignoreAll(key{"rope.", "rope_ partial_rotary_factor"})
	return d.attentionHeads()
}

func (d *decoder) attentionHeads() nn.Attention {
	heads := d.heads()
	headDim := cmp.Or(d.size(key{"attention.key_length attention.head_dim", "head_dim"}, 0, 0, maxHeadDim), d.Width/heads)
	a := d.attentionOf(d.size(kvHeadsKey, heads, 1, maxHeads), headDim)
	if values := d.size(key{gguf: "attention.value_length"}, a.HeadDim, 1, maxLength); values != a.HeadDim {
		d.fail(unsupported("the model's heads have keys of %d and values of %d", a.HeadDim, values))
	}
	d.expect("attention.key_length_swa", a.HeadDim)
	d.expect("attention.value_length_swa", a.HeadDim)
	a.Scale = inverseRoot(cmp.Or(d.factor(key{folder: "query_pre_attn_scalar"}, 0, 0, maxLength), float32(a.HeadDim)))
	a.ScoreCap = d.factor(key{"attn_logit_softcapping", "attn_logit_softcapping"}, 0, 0, maxLength)
	return a
}

func (d *decoder) attentionOf(kvHeads, headDim int) nn.Attention {
	a := nn.Attention{Heads: d.heads(), KVHeads: kvHeads, HeadDim: headDim}
	switch {
	case a.Heads%kvHeads != 0:
		d.fail(checkpoint.Damaged("%d heads cannot share %d key-value heads evenly", a.Heads, kvHeads))
	case headDim%2 != 0 || headDim < 2 || headDim > maxHeadDim:
		d.fail(checkpoint.Damaged("the head size is %d, and RoPE needs an even one up to %d", headDim, maxHeadDim))
		a.HeadDim = 2
	}
	return a
}

func inverseRoot(x float32) float32 { return float32(1 / math.Sqrt(float64(x))) }

// withHeadNorms normalises each head's query and key.
func (d *decoder) withHeadNorms(a nn.Attention) nn.Attention {
	a.QueryNorm, a.KeyNorm = new(d.norm("attn_q_norm", "self_attn.q_norm")), new(d.norm("attn_k_norm", "self_attn.k_norm"))
	return a
}

// firstAttention returns a zero one if the model has none.
func (d *decoder) firstAttention() nn.Attention {
	for _, layer := range d.Layers {
		if a := layer.Attention(); a.Heads > 0 {
			return a
		}
	}
	return nn.Attention{}
}

// The kinds of layer in layer_types.
const (
	fullLayer      = "full_attention"
	slidingLayer   = "sliding_attention"
	recurrentLayer = "linear_attention"
)

// newLayerName returns what transformers 5 calls a kind of layer.
func newLayerName(kind string) string {
	return cmp.Or(map[string]string{"attention": fullLayer, "mamba": recurrentLayer}[kind], kind)
}

// layerKinds says of each layer whether it is of another kind than full attention.
// Where the file has no list, that is what usual says.
func (d *decoder) layerKinds(layers int, other, ggufList string, usual func(layer int) bool) []bool {
	var types []string
	d.decode("layer_types", &types)
	if types != nil && len(types) != layers {
		d.fail(checkpoint.Damaged("layer_types lists %d layers of %d", len(types), layers))
	}
	listed := d.flags(ggufList)
	for _, kind := range types {
		kind = newLayerName(kind)
		if kind != fullLayer && kind != other {
			d.fail(unsupported("the model has %.40q among its layer_types", kind))
		}
		listed = append(listed, kind == other)
	}
	for len(listed) < layers {
		listed = append(listed, usual(len(listed)))
	}
	return listed[:layers]
}

// allBut returns the pattern in which every so-manyth layer has full attention, or none for 0.
func allBut(period int) func(layer int) bool {
	return func(layer int) bool { return period <= 0 || (layer+1)%period != 0 }
}

const patternName = "attention.sliding_window_pattern"

// windows returns each layer's, or 0 where it has none. The period is the family's
// usual one of the layers that have none.
func (d *decoder) windows(layers, period int) []int {
	if d.flags(patternName) == nil {
		period = d.size(key{patternName, "sliding_window_pattern"}, period, 0, maxLength)
	}
	return d.windowsOf(d.window(), layers, allBut(period))
}

func (d *decoder) window() int {
	return d.size(key{"attention.sliding_window", "sliding_window"}, 0, 0, maxLength)
}

func (d *decoder) windowsOf(window, layers int, usual func(layer int) bool) []int {
	windows := make([]int, layers)
	for i, slides := range d.layerKinds(layers, slidingLayer, patternName, usual) {
		if slides {
			windows[i] = window
		}
	}
	return windows
}
