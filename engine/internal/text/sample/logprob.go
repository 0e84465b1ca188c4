package sample

import (
	"cmp"
	"math"
	"slices"
)

// LogTotal returns what to take from a logit to get its log-probability.
func LogTotal(logits []float32) float32 {
	_, top := argmax(logits)
	total := 0.0
	for _, logit := range logits {
		if logit > top-negligible {
			total += float64(exp2((float64(logit) - float64(top)) * math.Log2E))
		}
	}
	return top + float32(math.Log(total))
}

// Likeliest returns the ids of the k best logits, best first.
func (s *Sampler) Likeliest(logits []float32, k int) []int32 {
	if k == 0 {
		return nil
	}
	s.pool.gather(logits, -math.MaxFloat32, k)
	slices.SortStableFunc(s.pool.tokens, func(a, b candidate) int { return cmp.Compare(b.logit, a.logit) })
	ids := make([]int32, len(s.pool.tokens))
	for i, c := range s.pool.tokens {
		ids[i] = c.id
	}
	return ids
}
