package checkpoint

import (
	"cmp"
	"math"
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
	MScale     float64 `json:"mscale_all_dim"`

	ShortFactors []float64 `json:"short_factor"` // LongRoPE
	LongFactors  []float64 `json:"long_factor"`

	Full    *ropeConfig `json:"full_attention"` // where kinds of layer differ
	Sliding *ropeConfig `json:"sliding_attention"`
}

func (r *ropeConfig) kind() string { return cmp.Or(r.Type, r.OldType, "default") }

// ropes returns the RoPE of the layers without a window, and of those with one.
func (c config) ropes(p Params) (global, local Rope, err error) {
	parameters := cmp.Or(c.RopeParameters, &ropeConfig{})
	full := cmp.Or(parameters.Full, parameters)
	// A scaling added by hand to a newer file leaves the base where it was.
	scaling := cmp.Or(c.RopeScaling, full)
	if global, err = c.rope(p, scaling, cmp.Or(scaling.Base, full.Base, c.RopeBase)); err != nil || c.arch.localRopeBase == 0 {
		return global, global, err
	}
	sliding := cmp.Or(parameters.Sliding, &ropeConfig{})
	local, err = c.rope(p, sliding, cmp.Or(sliding.Base, c.LocalRopeBase, &c.arch.localRopeBase))
	return global, local, err
}

func (c config) rope(p Params, r *ropeConfig, base *float64) (Rope, error) {
	if base == nil {
		return Rope{}, damaged(`"rope_theta" is null`)
	}
	share := cmp.Or(r.Share, c.RopeShare, 1)
	if share != 1 && !c.arch.partialRope || !(share > 0 && share <= 1) {
		return Rope{}, unsupported("the model has a partial_rotary_factor of %g", share)
	}
	if r.Type == "" && r.OldType == "" && r.Factor != 0 && r.Factor != 1 {
		return Rope{}, damaged(`RoPE's scaling has a factor of %g and no "rope_type"`, r.Factor)
	}
	if r.kind() != "yarn" && r.Multiplier != 0 && r.Multiplier != 1 {
		return Rope{}, unknownSetting("attn_factor")
	}
	linear := 1.0
	if r.kind() == "linear" {
		linear = r.Factor
	}
	rope, err := newRope(int(share*float64(p.HeadDim)), *base, linear, true)
	if err != nil {
		return Rope{}, err
	}
	original := cmp.Or(float64(c.OriginalContext), r.OriginalContext, float64(p.Context))
	factor := cmp.Or(r.Factor, float64(p.Context)/original)
	switch r.kind() {
	case "default", "linear":
	case "llama3":
		err = rope.scaleLlama3(r.Factor, r.Low, r.High, r.OriginalContext)
	case "yarn":
		if r.MScale != 0 || r.Truncate != nil && !*r.Truncate {
			return Rope{}, unsupported("the model's YaRN sets mscale_all_dim or truncate")
		}
		err = rope.scaleYaRN(*base, factor, original, cmp.Or(r.FastTurns, yarnFastTurns), cmp.Or(r.SlowTurns, yarnSlowTurns))
		rope.Magnitude = cmp.Or(r.Magnitude, rope.Magnitude*cmp.Or(r.Multiplier, 1))
	case "longrope":
		err = rope.scaleLong(r.ShortFactors, r.LongFactors, original)
		rope.Magnitude = cmp.Or(r.Magnitude, math.Sqrt(1+math.Log(max(1, factor))/math.Log(original)))
	default:
		return Rope{}, unsupported("the model uses %.40q RoPE scaling", r.kind())
	}
	return rope, cmp.Or(err, rope.check())
}
