package models

import (
	"cmp"
	"math"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
)

// ropeConfig is config.json's rope_scaling or rope_parameters.
type ropeConfig struct {
	Type            string   `json:"rope_type"`
	OldType         string   `json:"type"`
	Base            *float64 `json:"rope_theta"`
	Share           float64  `json:"partial_rotary_factor"`
	Factor          float64  `json:"factor"`
	OriginalContext float64  `json:"original_max_position_embeddings"`
	Magnitude       float64  `json:"attention_factor"`

	Low  float64 `json:"low_freq_factor"` // Llama 3
	High float64 `json:"high_freq_factor"`

	FastTurns float64 `json:"beta_fast"` // YaRN
	SlowTurns float64 `json:"beta_slow"`
	// Multiplier scales the usual magnitude, as in YaRN's own code and in vLLM.
	Multiplier float64 `json:"attn_factor"`
	Truncate   *bool   `json:"truncate"`
	MScale     float64 `json:"mscale"`
	MScaleAll  float64 `json:"mscale_all_dim"`

	Growth float64 `json:"llama_4_scaling_beta"`

	ShortFactors []float64 `json:"short_factor"` // LongRoPE
	LongFactors  []float64 `json:"long_factor"`

	Full    *ropeConfig `json:"full_attention"` // where kinds of layer differ
	Sliding *ropeConfig `json:"sliding_attention"`

	Main     *ropeConfig `json:"main"` // DeepSeek V4's two
	Compress *ropeConfig `json:"compress"`
}

func (r *ropeConfig) kind() string { return cmp.Or(r.Type, r.OldType, "default") }

// assumeRope gives the rope_parameters of a config that has no section of either name.
func (d *decoder) assumeRope(parameters string) {
	var added *ropeConfig
	d.decode("rope_scaling", &added)
	if added == nil {
		d.assumeConfig(`{"rope_parameters": ` + parameters + `}`)
	}
}

func (d *decoder) configRope(headDim int, form ropeForm) (rope, error) {
	var parameters ropeConfig
	var added *ropeConfig
	var base *float64
	d.decode("rope_parameters", &parameters)
	d.decode("rope_scaling", &added)
	d.decode("rope_theta", &base)
	if parameters.Sliding != nil && !form.local || cmp.Or(parameters.Main, parameters.Compress) != nil {
		return rope{}, unsupported("the model has another RoPE for the layers that have a window")
	}
	full := cmp.Or(parameters.Full, &parameters)
	// A scaling added by hand to a newer file leaves the base where it was.
	scaling := cmp.Or(added, full)
	scaling.Share = cmp.Or(scaling.Share, full.Share)
	if kind := scaling.kind(); form.earlyLong && (kind == "su" || kind == "yarn") {
		scaling.Type = "longrope"
	}
	return d.sectionRope(scaling, headDim, cmp.Or(scaling.Base, full.Base, base), form)
}

func (d *decoder) sectionRope(r *ropeConfig, headDim int, base *float64, form ropeForm) (rope, error) {
	if base == nil {
		return rope{}, checkpoint.Damaged(`"rope_theta" is null`)
	}
	share := cmp.Or(r.Share, d.number(key{folder: "partial_rotary_factor"}, 0), 1)
	if share == form.share {
		share = 1
	}
	if share != 1 && !form.partial && r.kind() != "proportional" || !(share > 0 && share <= 1) {
		return rope{}, unsupported("the model has a partial_rotary_factor of %g", share)
	}
	if r.Type == "" && r.OldType == "" && r.Factor != 0 && r.Factor != 1 {
		return rope{}, checkpoint.Damaged(`RoPE's scaling has a factor of %g and no "rope_type"`, r.Factor)
	}
	if r.kind() != "yarn" && r.Multiplier != 0 && r.Multiplier != 1 {
		return rope{}, unknownSetting("attn_factor")
	}
	if r.MScale != 0 && r.MScale != 1 && !form.mscaled {
		return rope{}, unknownSetting("mscale")
	}
	if r.Growth != 0 && !form.growing {
		return rope{}, unknownSetting("llama_4_scaling_beta")
	}
	linear, rotated := 1.0, int(share*float64(headDim))
	switch r.kind() {
	case "linear":
		linear = r.Factor
	case "proportional":
		linear, rotated = cmp.Or(r.Factor, 1), headDim
	}
	made, err := newRope(rotated, *base, linear, true)
	if err != nil {
		return rope{}, err
	}
	original := cmp.Or(d.number(key{folder: "original_max_position_embeddings"}, 0), r.OriginalContext, float64(d.Context))
	factor := cmp.Or(r.Factor, float64(d.Context)/original)
	switch r.kind() {
	case "default", "linear":
	case "proportional":
		clear(made.Freqs[int(share*float64(headDim))/2:])
	case "llama3":
		err = made.scaleLlama3(r.Factor, r.Low, r.High, r.OriginalContext)
	case "yarn":
		if r.MScaleAll != 0 && !form.mscaled {
			return rope{}, unsupported("the model's YaRN sets mscale_all_dim")
		}
		err = made.scaleYaRN(*base, factor, original, cmp.Or(r.FastTurns, yarnFastTurns), cmp.Or(r.SlowTurns, yarnSlowTurns), r.Truncate != nil && !*r.Truncate)
		if r.MScale != 0 && r.MScaleAll != 0 {
			made.Magnitude = yarnMagnitude(factor, r.MScale) / yarnMagnitude(factor, r.MScaleAll)
		}
		made.Magnitude = cmp.Or(r.Magnitude, made.Magnitude*cmp.Or(r.Multiplier, 1))
	case "longrope":
		err = made.scaleLong(r.ShortFactors, r.LongFactors, original)
		made.Magnitude = cmp.Or(r.Magnitude, math.Sqrt(1+math.Log(max(1, factor))/math.Log(original)))
	default:
		return rope{}, unsupported("the model uses %.40q RoPE scaling", r.kind())
	}
	return made, cmp.Or(err, made.grow(r.Growth, original), made.check())
}
