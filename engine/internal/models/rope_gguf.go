package models

import (
	"cmp"
	"fmt"
	"math"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
)

var logMultiplierKey = key{gguf: "rope.scaling.yarn_log_multiplier rope.scaling.mscale_all_dim"}

func (d *decoder) ggufRope(headDim int, form ropeForm) (rope, error) {
	var (
		rotated   = d.size(key{gguf: "rope.dimension_count"}, headDim, 0, maxLength)
		base      = d.number(key{gguf: cmp.Or(form.baseKey, "rope.freq_base rope.global.freq_base")}, defaultRopeBase)
		scaling   = cmp.Or(d.text(key{gguf: "rope.scaling.type"}, ""), form.scaling, "linear")
		factor    = cmp.Or(d.number(key{gguf: "rope.scaling.factor rope.scale_linear"}, 0), 1)
		original  = d.number(key{gguf: "rope.scaling.original_context_length"}, float64(d.Context))
		fastTurns = d.number(key{gguf: "rope.scaling.yarn_beta_fast rope.scaling.beta_fast"}, yarnFastTurns)
		slowTurns = d.number(key{gguf: "rope.scaling.yarn_beta_slow rope.scaling.beta_slow"}, yarnSlowTurns)
		magnitude = d.number(key{gguf: "rope.scaling.attn_factor"}, 1)
		linear    = 1.0
	)
	// Ollama's converter, known by head_dim, assumes that the heads fill the width.
	if d.has(key{gguf: "attention.head_dim"}) && rotated == d.Width/d.heads() {
		rotated = headDim
	}
	switch {
	case d.err != nil:
		return rope{}, d.err
	case rotated != headDim && !form.partial || rotated < 2 || rotated > headDim:
		return rope{}, unsupported("the model's RoPE turns %d of a head's %d dimensions", rotated, headDim)
	case scaling == "linear":
		linear = factor
	case scaling != "none" && scaling != "yarn" && scaling != "longrope":
		return rope{}, unsupported("the model uses %.40q RoPE scaling", scaling)
	}
	r, err := newRope(rotated, base, linear, !form.adjacent)
	if err == nil && scaling == "yarn" {
		err = cmp.Or(r.scaleYaRN(base, factor, original, fastTurns, slowTurns, form.smooth), d.applyYaRNFactor(&r))
		// GGUF has no mscale, which equals mscale_all_dim in every model that has both.
		if form.mscaled && d.number(logMultiplierKey, 0) != 0 {
			r.Magnitude = 1
		}
	}
	if err == nil && form.growing {
		err = r.grow(d.number(key{gguf: "attention.temperature_scale rope.scaling_beta"}, 0), d.number(key{gguf: "attention.temperature_length"}, original))
	}
	if err == nil {
		err = d.applyRopeTensors(&r, original)
	}
	if err == nil && scaling == "longrope" && r.Long == nil {
		err = checkpoint.Damaged("the model uses LongRoPE, and the tensors of its factors are missing")
	}
	r.Magnitude *= magnitude
	return r, cmp.Or(err, r.check())
}

// applyYaRNFactor reads a key under which the converter writes either of two
// settings: the magnitude itself, or a multiplier of the usual one. They can be
// told apart where the first is the usual one, or the second cancels it. Only
// configs that mean the second also have an extrapolation factor.
func (d *decoder) applyYaRNFactor(r *rope) error {
	name := key{gguf: "rope.scaling.yarn_attn_factor"}
	same := func(a, b float64) bool { return math.Abs(a/b-1) < 1e-4 }
	switch factor := d.number(name, r.Magnitude); {
	case d.has(name) && d.has(key{gguf: "rope.scaling.yarn_ext_factor"}):
		r.Magnitude *= factor
	case same(factor*r.Magnitude, 1):
		r.Magnitude = 1
	case !same(factor, r.Magnitude):
		return fmt.Errorf("%s is %g, which may replace YaRN's magnitude or multiply it; use the model's Hugging Face folder, which says which", d.name(name), factor)
	}
	return d.err
}

// applyRopeTensors applies Llama 3's scaling or LongRoPE's, which GGUF stores
// as tensors of factors.
func (d *decoder) applyRopeTensors(r *rope, originalContext float64) error {
	var factors [3][]float64
	for i, name := range []string{"rope_freqs.weight", "rope_factors_short.weight", "rope_factors_long.weight"} {
		if _, ok := d.Checkpoint.Shape(name); !ok {
			continue
		}
		t, err := d.Take(name, len(r.Freqs))
		if err != nil {
			return err
		}
		values, err := t.Floats()
		if err != nil {
			return err
		}
		for _, v := range values {
			factors[i] = append(factors[i], float64(v))
		}
	}
	switch {
	case factors[1] != nil || factors[2] != nil:
		return r.scaleLong(factors[1], factors[2], originalContext)
	case factors[0] != nil:
		return r.slowEach(factors[0])
	}
	return nil
}
