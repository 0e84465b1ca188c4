// Package sample picks the next token from a model's logits.
//
// The steps run in llama.cpp's order: bias, penalties, top-k, top-p, min-p,
// temperature. So the filters see the probabilities at temperature 1.
package sample

import (
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
)

// A Sampler draws the tokens of one sequence. It is not safe for concurrent use.
type Sampler struct {
	params Params
	random *rand.Rand
	recent []int32
	counts map[int32]float32 // of the generated tokens
	pool   pool

	constraint Constraint
	suppressed []int32
}

// New returns a sampler, or an error that names the parameter that is out of range.
func New(p Params) (*Sampler, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	if p.RepeatWindow == 0 {
		p.RepeatWindow = defaultRepeatWindow
	}
	if p.Seed == 0 {
		p.Seed = rand.Uint64()
	}
	// ChaCha8 makes the streams of neighbouring seeds independent from the first draw.
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], p.Seed)
	return &Sampler{params: p, counts: map[int32]float32{}, random: rand.New(rand.NewChaCha8(key))}, nil
}

// Candidates returns how many of the largest logits Next needs, or 0 for all.
// The others may be -Inf.
func (s *Sampler) Candidates() int {
	p, n := s.params, s.params.TopK
	if p.Temperature == 0 {
		n = 1
	}
	if n > 0 {
		n += len(s.suppressed)
	}
	switch {
	case s.constraint != nil || len(p.Bias) > 0 || p.PresencePenalty != 0 || p.FrequencyPenalty != 0:
		return 0
	case p.RepeatPenalty == 0 || p.RepeatPenalty == 1:
		return n
	case p.RepeatPenalty < 1 || n == 0:
		return 0
	}
	return n + p.RepeatWindow
}

// Free drops the lists of candidates, which the next draw makes again.
func (s *Sampler) Free() { s.pool = pool{} }

var errNoLogit = errors.New("the model produced no usable logit, only NaN or -Inf; its weights may be damaged, so download or convert it again")

// A Constraint limits which token may come next.
type Constraint interface {
	// Take moves past a token, unless that is not allowed.
	Take(id int32) bool
	// Mask sets the logit of every token that is not allowed to -Inf.
	Mask(logits []float32) error
}

// Constrain holds all later tokens to c.
func (s *Sampler) Constrain(c Constraint) { s.constraint = c }

// Suppress rules some tokens out of all later draws.
func (s *Sampler) Suppress(ids []int32) { s.suppressed = ids }

// Next picks a token. History is the sequence so far, oldest first. Next may
// overwrite logits. It never picks a token whose logit is NaN or -Inf, and
// fails if there is no other.
func (s *Sampler) Next(logits []float32, history []int32) (int32, error) {
	for _, id := range s.suppressed {
		if int(id) < len(logits) {
			logits[id] = float32(math.Inf(-1))
		}
	}
	shift(logits, s.params.Bias, 0, 1)
	s.penalize(logits, history)
	shift(logits, s.counts, -s.params.PresencePenalty, -s.params.FrequencyPenalty)
	id, err := s.draw(logits)
	if err == nil && s.constraint != nil {
		id, err = s.obey(id, logits)
	}
	if s.params.PresencePenalty != 0 || s.params.FrequencyPenalty != 0 {
		s.counts[id]++
	}
	return id, err
}

// redraws are far cheaper than a mask where most tokens are allowed, which is where a mask is dearest.
const redraws = 16

// obey returns a draw, or else another that the constraint allows. Drawing again leaves
// the allowed tokens in the proportions that masking first would.
func (s *Sampler) obey(id int32, logits []float32) (int32, error) {
	c := s.constraint
	if c.Take(id) {
		return id, nil
	}
	for i := 0; i < redraws && len(s.pool.tokens) > 1; i++ {
		if other := s.pool.pick(s.random.Float64()); other != id && c.Take(other) {
			return other, nil
		}
	}
	if err := c.Mask(logits); err != nil {
		return 0, err
	}
	id, err := s.draw(logits)
	if err != nil || !c.Take(id) {
		return 0, errors.New("the model has no token that the answer's format allows next; loosen the format")
	}
	return id, nil
}

func shift(logits []float32, amounts map[int32]float32, base, scale float32) {
	for id, amount := range amounts {
		if id >= 0 && int(id) < len(logits) {
			logits[id] += base + scale*amount
		}
	}
}

func (s *Sampler) draw(logits []float32) (int32, error) {
	best, top := argmax(logits)
	if best < 0 {
		return 0, errNoLogit
	}
	if s.params.Temperature == 0 || top > math.MaxFloat32 {
		s.pool.tokens = s.pool.tokens[:0] // there is nothing else to draw
		return best, nil
	}
	s.filter(logits, top)
	s.pool.weigh(top, s.params.Temperature)
	return s.pool.pick(s.random.Float64()), nil
}

// penalize lowers each token in the window once, however often it occurs.
func (s *Sampler) penalize(logits []float32, history []int32) {
	penalty, window := s.params.RepeatPenalty, s.params.RepeatWindow
	if penalty == 0 || penalty == 1 {
		return
	}
	if s.recent == nil {
		s.recent = make([]int32, 0, min(window, len(logits)))
	}
	s.recent = append(s.recent[:0], history[max(0, len(history)-window):]...)
	slices.Sort(s.recent)
	for _, id := range slices.Compact(s.recent) {
		switch {
		case id < 0 || int(id) >= len(logits):
		case logits[id] > 0:
			logits[id] /= penalty
		default:
			logits[id] *= penalty
		}
	}
}

func argmax(logits []float32) (best int32, top float32) {
	best, top = -1, float32(math.Inf(-1))
	for id, logit := range logits {
		if logit > top {
			best, top = int32(id), logit
		}
	}
	return best, top
}

// negligible is how far below the best logit a token stops mattering: a
// million such tokens together are drawn once in ten million times.
const negligible = 30

// filter fills the pool with the tokens that pass top-k, top-p and min-p.
func (s *Sampler) filter(logits []float32, top float32) {
	p := s.params
	floor := top - negligible*p.Temperature
	if p.MinP > 0 {
		floor = max(floor, top+float32(math.Log(float64(p.MinP))))
	}
	if p.TopP == 0 || p.TopP == 1 {
		s.pool.gather(logits, floor, p.TopK)
		return
	}
	// Top-p comes before min-p, so its total counts the tokens under the floor too.
	s.pool.gather(logits, min(floor, top-negligible), p.TopK)
	total := s.pool.weigh(top, 1)
	// Tokens lighter than this cannot together hold what top-p leaves out.
	light := (1 - float64(p.TopP)) * total / float64(len(s.pool.tokens))
	floor = max(floor, top+float32(min(0, math.Log(light/2))))
	s.pool.keepFrom(candidate{logit: floor, id: math.MaxInt32})
	s.pool.keepBest(float64(p.TopP) * total)
}
