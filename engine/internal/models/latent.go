package models

import (
	"cmp"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/nn"
)

// latentAttention also brings the tensors of so many layers to the form that the block takes.
func (d *decoder) latentAttention(layers int) nn.LatentAttention {
	a := nn.LatentAttention{
		Heads: d.heads(), Epsilon: d.epsilon,
		Rank:    d.size(key{"attention.kv_lora_rank", "kv_lora_rank"}, required, 1, maxHeadDim),
		RopeDim: d.size(key{"rope.dimension_count", "qk_rope_head_dim"}, required, 2, maxHeadDim),
	}
	if queryRank := (key{"attention.q_lora_rank", "q_lora_rank"}); string(d.Config[d.name(queryRank)]) != "null" {
		a.QueryRank = d.size(queryRank, 0, 0, maxLength)
	}
	a.KeyDim, a.ValueDim = d.latentHeadDims(a)
	if a.Rank%16 != 0 || a.KeyDim%16 != 0 || a.ValueDim%16 != 0 || a.RopeDim%2 != 0 {
		d.fail(unsupported("the model makes keys of %d+%d and values of %d from a latent of %d", a.KeyDim, a.RopeDim, a.ValueDim, a.Rank))
	}
	// These follow from the others.
	d.ignore(kvHeadsKey)
	d.ignoreAll(key{folder: "head_dim qk_head_dim"})

	a.Rope = d.rope(a.RopeDim, ropeForm{adjacent: true, mscaled: true, growing: true, share: float64(a.RopeDim) / float64(a.KeyDim+a.RopeDim)})
	a.Rope.Halves = !d.flag(key{folder: "rope_interleave"}, true)
	a.Scale = inverseRoot(float32(a.KeyDim+a.RopeDim)) * d.yarnSharpness()
	for layer := 0; layer < layers && d.err == nil; layer++ {
		d.divideLatentMatrices(a, layer)
	}
	return a
}

// latentHeadDims returns the sizes of the key and the value that a head makes from the latent.
func (d *decoder) latentHeadDims(a nn.LatentAttention) (keys, values int) {
	if d.GGUF == nil {
		return d.size(key{folder: "qk_nope_head_dim"}, required, 1, maxHeadDim), d.size(key{folder: "v_head_dim"}, required, 1, maxHeadDim)
	}
	// One pair of keys may have the cache's sizes: llama.cpp's plain one, or Ollama's other.
	read := func(suffix string) [2]int {
		return [2]int{
			d.size(key{gguf: "attention.key_length" + suffix}, 0, 0, 2*maxHeadDim) - a.RopeDim,
			d.size(key{gguf: "attention.value_length" + suffix}, 0, 0, maxHeadDim),
		}
	}
	dims, other := read(""), read("_mla")
	if other[1] > 0 && other != [2]int{a.Rank, a.Rank} {
		dims = other
	}
	return d.bounded(key{gguf: "attention.key_length"}, dims[0], 1, maxHeadDim), d.bounded(key{gguf: "attention.value_length"}, dims[1], 1, maxHeadDim)
}

// yarnSharpness returns the factor that mscale_all_dim puts on the scores.
func (d *decoder) yarnSharpness() float32 {
	var parameters ropeConfig
	var added *ropeConfig
	d.decode("rope_parameters", &parameters)
	d.decode("rope_scaling", &added)
	r := cmp.Or(added, &parameters)
	if d.GGUF != nil {
		r.Type, r.Factor = d.text(key{gguf: "rope.scaling.type"}, ""), d.number(key{gguf: "rope.scaling.factor"}, 1)
		r.MScaleAll = 10 * d.number(key{gguf: "rope.scaling.yarn_log_multiplier"}, 0)
	}
	magnitude := yarnMagnitude(r.Factor, r.MScaleAll)
	switch {
	case r.kind() == "default":
		return 1
	case !(magnitude >= 1 && magnitude < 100):
		d.fail(checkpoint.Damaged("YaRN's mscale_all_dim is %g, with a factor of %g", r.MScaleAll, r.Factor))
	}
	return float32(magnitude * magnitude)
}

// divideLatentMatrices takes the heads' keys and values from the one tensor that folders and
// older GGUF files have, unless the file has them apart.
func (d *decoder) divideLatentMatrices(a nn.LatentAttention, layer int) {
	both := d.inFile(nn.Weight("attn_kv_b", "self_attn.kv_b_proj").InLayer(layer))
	keys, values := d.inFile(nn.LatentKeyName.InLayer(layer)), d.inFile(nn.LatentValueName.InLayer(layer))
	shape, apart := d.Checkpoint.Shape(keys)
	if !apart {
		d.fail(d.DivideHeads(both, a.Heads, a.Rank, checkpoint.Piece{Name: keys, Rows: a.KeyDim}, checkpoint.Piece{Name: values, Rows: a.ValueDim}))
		return
	}
	d.Skip(both) // ik_llama.cpp's files have all three, and no dimension for the heads
	if len(shape) == 3 {
		d.fail(d.Divide(keys, []int{a.Heads, a.Rank, a.KeyDim}, checkpoint.Piece{Name: keys, Rows: a.Heads * a.Rank}))
		d.fail(d.Divide(values, []int{a.Heads, a.ValueDim, a.Rank}, checkpoint.Piece{Name: values, Rows: a.Heads * a.ValueDim}))
	}
}
