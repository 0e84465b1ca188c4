package rowwise

import "math"

// Attend takes so many queries, whose scores lie by key at a stride, and values in strips of so many numbers.
const (
	Queries     = 16
	ScoreStride = 32
	Strip       = 16
)

// A Softmax has for each query the largest score so far; then the sums of the weights, the
// factors by which the last keys shrank the earlier ones, and those that finish the results.
type Softmax [4 * Queries]float32

// Reset comes before the first keys.
func (s *Softmax) Reset() {
	for q := range Queries {
		s[q], s[Queries+q], s[3*Queries+q] = -math.MaxFloat32, 0, 1
	}
}

// Values are those of some keys, by strip and then key.
type Values struct {
	Data         []float32
	Stride, Keys int // the first from one strip to the next
	Last         bool
}

// Attend adds some keys to the results, which are by strip and then query, and begin as zeros.
// After the last keys they are the weighted means. It overwrites the scores.
func (k *Kernels) Attend(results, scores []float32, v Values, s *Softmax) {
	scores = scores[:(v.Keys-1)*ScoreStride+Queries]
	k.weigh(scores, s[:], v.Keys)
	for q := 0; v.Last && q < Queries; q++ {
		s[3*Queries+q] = 1 / s[Queries+q]
	}
	for strip := range len(results) / (Queries * Strip) {
		k.mix(results[strip*Queries*Strip:], scores, v.Data[strip*v.Stride:][:v.Keys*Strip], s[2*Queries:], s[3*Queries:], v.Keys)
	}
}
