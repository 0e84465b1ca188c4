package checkpoint

import (
	"cmp"
	"math"
	"slices"
)

// Rope describes the rotary position embedding of queries and keys.
type Rope struct {
	// Freqs holds the angle by which each pair of a head turns from one position
	// to the next, in radians, with all scaling applied. It may leave the end of
	// a head alone.
	Freqs []float64
	// Long, if set, replaces Freqs in a context of more than ShortContext.
	Long         []float64
	ShortContext int
	// Magnitude multiplies the elements that turn.
	Magnitude float64
	// Halves says that pair i is elements i and i+len(Freqs), as in Hugging Face
	// folders. Otherwise it is 2i and 2i+1, as in GGUF.
	Halves bool
}

const defaultRopeBase = 10000

// newRope returns the plain frequencies, slowed by a linear factor.
func newRope(headDim int, base, factor float64, halves bool) (Rope, error) {
	if !(base >= 1) || math.IsInf(base, 0) {
		return Rope{}, damaged("the RoPE base is %g", base)
	}
	r := Rope{Freqs: make([]float64, headDim/2), Halves: halves, Magnitude: 1}
	for i := range r.Freqs {
		r.Freqs[i] = math.Pow(base, -float64(2*i)/float64(headDim))
		if err := r.slow(i, factor); err != nil {
			return Rope{}, err
		}
	}
	return r, nil
}

// slow divides one pair's frequency by a factor from the file.
func (r Rope) slow(pair int, factor float64) error {
	if !(factor > 1e-9 && factor < 1e9) {
		return damaged("a RoPE scaling factor is %g", factor)
	}
	r.Freqs[pair] /= factor
	return nil
}

// scaleLlama3 slows by factor the pairs that turn fewer than low times in the
// context of the original training, keeps those that turn more than high times,
// and blends the ones between.
func (r Rope) scaleLlama3(factor, low, high, context float64) error {
	if !(factor > 0 && low > 0 && high >= low && context > 0) {
		return damaged("llama3 RoPE scaling needs factor, low_freq_factor, high_freq_factor and original_max_position_embeddings, and has %g, %g, %g and %g",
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
func (r *Rope) scaleYaRN(base, factor, context, fastTurns, slowTurns float64) error {
	pairs := float64(len(r.Freqs))
	pairTurning := func(turns float64) float64 { return pairs * math.Log(context/(2*math.Pi*turns)) / math.Log(base) }
	first, last := max(0, math.Floor(pairTurning(fastTurns))), min(2*pairs-1, math.Ceil(pairTurning(slowTurns)))
	for i := range r.Freqs {
		slowed := min(1, max(0, (float64(i)-first)/max(1e-3, last-first)))
		if err := r.slow(i, 1/(1-slowed+slowed/factor)); err != nil {
			return err
		}
	}
	r.Magnitude = 1 + 0.1*math.Log(max(1, factor))
	return nil
}

// scaleLong applies LongRoPE's factors: one list within the context of the
// original training, and another beyond it.
func (r *Rope) scaleLong(short, long []float64, context float64) error {
	if !(context >= 2 && context <= maxLength) {
		return damaged("LongRoPE's original context is %g", context)
	}
	r.Long, r.ShortContext = slices.Clone(r.Freqs), int(context)
	return cmp.Or(r.slowEach(short), Rope{Freqs: r.Long}.slowEach(long))
}

func (r Rope) slowEach(factors []float64) error {
	if len(factors) != len(r.Freqs) {
		return damaged("there are %d RoPE scaling factors for %d pairs", len(factors), len(r.Freqs))
	}
	for pair, factor := range factors {
		if err := r.slow(pair, factor); err != nil {
			return err
		}
	}
	return nil
}

func (r Rope) check() error {
	if len(r.Freqs) == 0 || !(r.Magnitude > 0 && r.Magnitude < 100) {
		return damaged("RoPE turns %d pairs with an attention factor of %g", len(r.Freqs), r.Magnitude)
	}
	return nil
}

// ForContext returns the rotation to use with a context of that many tokens.
func (r Rope) ForContext(tokens int) Rope {
	if r.Long != nil && tokens > r.ShortContext {
		r.Freqs = r.Long
	}
	return r
}
