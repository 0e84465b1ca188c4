package models

import (
	"cmp"
	"math"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/nn"
)

// A rope is an nn.Rope on its way through the scalings that a file asks for.
type rope nn.Rope

// ropeForm is what a family's RoPE may be, beyond the plain one.
type ropeForm struct {
	// adjacent says that GGUF's converter puts the two halves of each rotated pair side by side.
	adjacent bool
	partial  bool // it may turn only a part of each head
	local    bool // the layers with a window have their own
	// earlyLong says that "su" and "yarn" in a config are early names of LongRoPE.
	earlyLong bool
	// share is the part of a head that the family has already set apart to turn.
	share float64
	// smooth says that YaRN blends between fractional pairs, which GGUF cannot say.
	smooth bool
	// mscaled says that YaRN's magnitude may be divided by that of mscale_all_dim.
	mscaled bool
	scaling string // for a GGUF file that names none
	baseKey string // in GGUF, unless that is the usual one
	growing bool   // its queries may grow with their position
}

// rope returns the model's RoPE, or that of its layers without a window.
func (d *decoder) rope(headDim int, form ropeForm) nn.Rope {
	read := d.configRope
	if d.GGUF != nil {
		read = d.ggufRope
	}
	r, err := read(headDim, form)
	d.fail(err)
	if !form.local {
		d.expect("rope.dimension_count_swa", 2*len(r.Freqs))
	}
	// A LongRoPE model is at its best within the context that it first learnt.
	d.UsualContext = r.ShortContext
	return nn.Rope(r)
}

// localRope returns that of the layers with a window.
func (d *decoder) localRope(headDim int) nn.Rope {
	var r rope
	var err error
	base := d.number(key{"rope.freq_base_swa rope.local.freq_base", "rope_local_base_freq"}, defaultRopeBase)
	if d.GGUF != nil {
		d.expect("rope.dimension_count_swa", headDim)
		r, err = newRope(headDim, base, 1, true)
	} else {
		var parameters ropeConfig
		d.decode("rope_parameters", &parameters)
		sliding := cmp.Or(parameters.Sliding, &ropeConfig{})
		r, err = d.sectionRope(sliding, headDim, cmp.Or(sliding.Base, &base), ropeForm{})
	}
	d.fail(err)
	return nn.Rope(r)
}

const defaultRopeBase = 10000

// newRope returns the plain frequencies, slowed by a linear factor.
func newRope(headDim int, base, factor float64, halves bool) (rope, error) {
	if !(base >= 1) || math.IsInf(base, 0) {
		return rope{}, checkpoint.Damaged("the RoPE base is %g", base)
	}
	r := rope{Rope: backend.Rope{Freqs: make([]float64, headDim/2), Halves: halves, Magnitude: 1}}
	for i := range r.Freqs {
		r.Freqs[i] = math.Pow(base, -float64(2*i)/float64(headDim))
		if err := r.slow(i, factor); err != nil {
			return rope{}, err
		}
	}
	return r, nil
}

// slow divides one pair's frequency by a factor from the file.
func (r rope) slow(pair int, factor float64) error {
	if factor > 1e20 { // as GGUF marks a pair that does not turn
		r.Freqs[pair] = 0
		return nil
	}
	if !(factor > 1e-9 && factor < 1e9) {
		return checkpoint.Damaged("a RoPE scaling factor is %g", factor)
	}
	r.Freqs[pair] /= factor
	return nil
}

// scaleLlama3 slows by factor the pairs that turn fewer than low times in the
// context of the original training, keeps those that turn more than high times,
// and blends the ones between.
func (r rope) scaleLlama3(factor, low, high, context float64) error {
	if !(factor > 0 && low > 0 && high >= low && context > 0) {
		return checkpoint.Damaged("llama3 RoPE scaling needs factor, low_freq_factor, high_freq_factor and original_max_position_embeddings, and has %g, %g, %g and %g",
			factor, low, high, context)
	}
	for i, freq := range r.Freqs {
		turns := context * freq / (2 * math.Pi)
		if turns >= high {
			continue
		}
		kept := max((turns-low)/(high-low), 0)
		if err := r.slow(i, 1/(kept+(1-kept)/factor)); err != nil {
			return err
		}
	}
	return nil
}

const yarnFastTurns, yarnSlowTurns = 32, 1

// scaleYaRN is like scaleLlama3, but blends by the pairs' numbers, and makes
// up for the flatter attention with a larger magnitude.
func (r *rope) scaleYaRN(base, factor, context, fastTurns, slowTurns float64, smooth bool) error {
	pairs := float64(len(r.Freqs))
	pairTurning := func(turns float64) float64 { return pairs * math.Log(context/(2*math.Pi*turns)) / math.Log(base) }
	first, last := max(0, pairTurning(fastTurns)), min(2*pairs-1, pairTurning(slowTurns))
	if !smooth {
		first, last = math.Floor(first), math.Ceil(last)
	}
	for i := range r.Freqs {
		slowed := min(1, max(0, (float64(i)-first)/max(1e-3, last-first)))
		if err := r.slow(i, 1/(1-slowed+slowed/factor)); err != nil {
			return err
		}
	}
	r.Magnitude = yarnMagnitude(factor, 1)
	return nil
}

func yarnMagnitude(factor, mscale float64) float64 { return 1 + 0.1*mscale*math.Log(max(1, factor)) }

// grow has the queries grow after each context of the original training.
func (r *rope) grow(rate, context float64) error {
	if rate == 0 {
		return nil
	}
	if !(rate > 0 && rate < 100 && context >= 1 && context <= maxLength) {
		return checkpoint.Damaged("the queries grow by %g after every %g positions", rate, context)
	}
	r.Growth = backend.Growth{Rate: float32(rate), Period: int(context)}
	return nil
}

// scaleLong applies LongRoPE's factors: one list within the context of the
// original training, and another beyond it.
func (r *rope) scaleLong(short, long []float64, context float64) error {
	if !(context >= 2 && context <= maxLength) {
		return checkpoint.Damaged("LongRoPE's original context is %g", context)
	}
	r.Long, r.ShortContext = slices.Clone(r.Freqs), int(context)
	return cmp.Or(r.slowEach(short), rope{Rope: backend.Rope{Freqs: r.Long}}.slowEach(long))
}

func (r rope) slowEach(factors []float64) error {
	if len(factors) != len(r.Freqs) {
		return checkpoint.Damaged("there are %d RoPE scaling factors for %d pairs", len(factors), len(r.Freqs))
	}
	for pair, factor := range factors {
		if err := r.slow(pair, factor); err != nil {
			return err
		}
	}
	return nil
}

func (r rope) check() error {
	if len(r.Freqs) == 0 || !(r.Magnitude > 0 && r.Magnitude < 100) {
		return checkpoint.Damaged("RoPE turns %d pairs with an attention factor of %g", len(r.Freqs), r.Magnitude)
	}
	return nil
}
