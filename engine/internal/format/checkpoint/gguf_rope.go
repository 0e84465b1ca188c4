package checkpoint

import (
	"cmp"
	"fmt"
	"io"
	"math"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

// ropes returns the RoPE of the layers without a window, and of those with one.
func (m *metadata) ropes(p Params, inv inventory) (global, local Rope, err error) {
	if global, err = m.rope(p, inv); err != nil || m.arch.localRopeBase == 0 {
		return global, global, err
	}
	local, err = newRope(p.HeadDim, m.numberOr(m.arch.localRopeBase, "rope.freq_base_swa", "rope.local.freq_base"), 1, !m.arch.interleaved)
	return global, local, cmp.Or(m.err, err)
}

func (m *metadata) rope(p Params, inv inventory) (Rope, error) {
	var (
		rotated   = m.intOr("rope.dimension_count", p.HeadDim)
		base      = m.numberOr(cmp.Or(m.defaults.ropeBase, defaultRopeBase), "rope.freq_base", "rope.global.freq_base")
		scaling   = optional(m, m.file.String, m.key("rope.scaling.type"), "linear")
		factor    = cmp.Or(m.numberOr(m.defaults.ropeFactor, "rope.scaling.factor", "rope.scale_linear"), 1)
		original  = float64(m.intOr("rope.scaling.original_context_length", p.Context))
		fastTurns = m.numberOr(yarnFastTurns, "rope.scaling.yarn_beta_fast", "rope.scaling.beta_fast")
		slowTurns = m.numberOr(yarnSlowTurns, "rope.scaling.yarn_beta_slow", "rope.scaling.beta_slow")
		magnitude = m.numberOr(1, "rope.scaling.attn_factor")
		linear    = 1.0
	)
	// Ollama's converter, known by head_dim, assumes that the heads fill the width.
	if m.has("attention.head_dim") && rotated == p.Width/p.Heads {
		rotated = p.HeadDim
	}
	switch {
	case m.err != nil:
		return Rope{}, m.err
	case rotated != p.HeadDim && !m.arch.partialRope || rotated < 2 || rotated > p.HeadDim:
		return Rope{}, unsupported("the model's RoPE turns %d of a head's %d dimensions", rotated, p.HeadDim)
	case scaling == "linear":
		linear = factor
	case scaling != "none" && scaling != "yarn" && scaling != "longrope":
		return Rope{}, unsupported("the model uses %.40q RoPE scaling", scaling)
	}
	r, err := newRope(rotated, base, linear, !m.arch.interleaved)
	if err == nil && scaling == "yarn" {
		err = cmp.Or(r.scaleYaRN(base, factor, original, fastTurns, slowTurns), m.applyYaRNFactor(&r))
	}
	if err == nil {
		err = applyRopeTensors(&r, inv, original)
	}
	if err == nil && scaling == "longrope" && r.Long == nil {
		err = damaged("the model uses LongRoPE, and the tensors of its factors are missing")
	}
	r.Magnitude *= magnitude
	return r, cmp.Or(err, r.check())
}

// applyYaRNFactor reads a key under which the converter writes either of two
// settings: the magnitude itself, or a multiplier of the usual one. They can be
// told apart where the first is the usual one, or the second cancels it. Only
// configs that mean the second also have an extrapolation factor.
func (m *metadata) applyYaRNFactor(r *Rope) error {
	const name = "rope.scaling.yarn_attn_factor"
	same := func(a, b float64) bool { return math.Abs(a/b-1) < 1e-4 }
	switch factor := m.numberOr(r.Magnitude, name); {
	case m.has(name) && m.has("rope.scaling.yarn_ext_factor"):
		r.Magnitude *= factor
	case same(factor*r.Magnitude, 1):
		r.Magnitude = 1
	case !same(factor, r.Magnitude):
		return fmt.Errorf("%s is %g, which may replace YaRN's magnitude or multiply it; use the model's Hugging Face folder, which says which", m.key(name), factor)
	}
	return m.err
}

// applyRopeTensors applies Llama 3's scaling or LongRoPE's, which GGUF stores
// as tensors of factors.
func applyRopeTensors(r *Rope, inv inventory, originalContext float64) error {
	var factors [3][]float64
	for i, name := range []string{"rope_freqs.weight", "rope_factors_short.weight", "rope_factors_long.weight"} {
		if _, ok := inv[name]; !ok {
			continue
		}
		t, err := inv.claim(name, 1, len(r.Freqs))
		if err != nil {
			return err
		}
		raw, values := make([]byte, t.Data.Size()), make([]float32, t.Cols)
		if _, err := io.ReadFull(t.Data, raw); err != nil {
			return fmt.Errorf("reading %s: %w", name, err)
		}
		dtype.Decode(t.Type, values, raw)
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
