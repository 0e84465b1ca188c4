package models

import (
	"cmp"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/nn"
)

// v4Ropes returns the RoPE of the layers that have only a window, and that of the others.
// Only the second is scaled, and YaRN leaves its magnitude alone.
func v4Ropes(d *decoder, headDim int) (plain, scaled nn.Rope) {
	read := v4ConfigRopes
	if d.GGUF != nil {
		read = v4GGUFRopes
	}
	plain, scaled = read(d, headDim)
	plain.Halves, scaled.Halves = false, false
	return plain, scaled
}

var v4ScaledBaseKey = key{"attention.compress_rope_freq_base", "compress_rope_theta"}

func v4GGUFRopes(d *decoder, headDim int) (plain, scaled nn.Rope) {
	turned := d.size(key{gguf: "rope.dimension_count"}, required, 2, headDim)
	first, err := newRope(turned, d.number(key{gguf: "rope.freq_base"}, defaultRopeBase), 1, false)
	d.fail(err)
	second, err := d.ggufRope(turned, ropeForm{baseKey: v4ScaledBaseKey.gguf})
	d.fail(err)
	second.Magnitude = 1
	return nn.Rope(first), nn.Rope(second)
}

func v4ConfigRopes(d *decoder, headDim int) (plain, scaled nn.Rope) {
	var parameters ropeConfig
	var added *ropeConfig
	d.decode("rope_parameters", &parameters)
	d.decode("rope_scaling", &added)
	first, second := parameters.Main, parameters.Compress
	plainBase, scaledBase := d.number(key{folder: "rope_theta"}, defaultRopeBase), d.number(v4ScaledBaseKey, 0)
	if (first == nil) != (second == nil) {
		d.fail(checkpoint.Damaged(`rope_parameters has only one of "main" and "compress"`))
	}
	if first == nil || second == nil {
		first, second = &ropeConfig{}, cmp.Or(added, &parameters)
		second.Base, second.Share, second.Magnitude = nil, 0, cmp.Or(second.Magnitude, 1)
	}
	share, turned := d.number(key{folder: "partial_rotary_factor"}, 0), d.size(key{folder: "qk_rope_head_dim"}, headDim/8, 0, headDim)
	section := func(r *ropeConfig, base float64) nn.Rope {
		dims := turned
		if own := cmp.Or(r.Share, share); own != 0 {
			dims = d.bounded(key{folder: "qk_rope_head_dim"}, int(own*float64(headDim)), 2, headDim)
		}
		r.Share = 1
		made, err := d.sectionRope(r, dims, cmp.Or(r.Base, &base), ropeForm{})
		d.fail(err)
		return nn.Rope(made)
	}
	return section(first, plainBase), section(second, scaledBase)
}
