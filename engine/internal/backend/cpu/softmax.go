package cpu

import (
	"math"

	"github.com/goclust/goclust/engine/internal/backend/cpu/kernel"
	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
	"github.com/goclust/goclust/engine/internal/interval"
)

// A softmax is what one query has made of some positions: the sum of their values
// under weights, and then a panel's width for the largest score and the sum of the weights.
type softmax []float32

func softmaxFloats(dim int) int { return dim + panel.Rows }

func (s softmax) values() []float32 { return s[:len(s)-panel.Rows] }
func (s softmax) largest() *float32 { return &s[len(s)-2] }
func (s softmax) sum() *float32     { return &s[len(s)-1] }

func (s softmax) reset() {
	clear(s)
	*s.largest() = -math.MaxFloat32
}

// weigh turns the scores of the positions from start into weights, and returns
// the factor by which earlier ones have shrunk.
func (s softmax) weigh(kernels *kernel.Set, scores []float32, start int, sees interval.Range) float32 {
	seen := sees.Intersect(interval.Range{Lo: start, Hi: start + len(scores)})
	if seen.Len() == 0 {
		clear(scores)
		return 1
	}
	// Masking rather than skipping keeps the work in whole vectors.
	for i := range seen.Lo - start {
		scores[i] = -math.MaxFloat32
	}
	for i := seen.Hi - start; i < len(scores); i++ {
		scores[i] = -math.MaxFloat32
	}
	largest := kernels.Max(scores, *s.largest())
	rescale := shrinkage(*s.largest(), largest)
	*s.largest(), *s.sum() = largest, *s.sum()*rescale+kernels.Exp(scores, largest)
	return rescale
}

// shrinkage returns the factor for weights when the largest score rises.
func shrinkage(from, to float32) float32 {
	switch shift := from - to; {
	case !(to > from):
		return 1
	case shift > -60:
		return float32(math.Exp(float64(shift)))
	}
	return 0
}

// merge adds later positions, whose softmax it overwrites.
func (s softmax) merge(kernels *kernel.Set, later softmax) {
	switch {
	case *later.sum() == 0: // the query sees none of them
	case *s.sum() == 0:
		copy(s, later)
	case *later.largest() > *s.largest():
		s.shrinkAndAdd(kernels, later)
	default:
		later.shrinkAndAdd(kernels, s)
		copy(s, later)
	}
}

func (s softmax) shrinkAndAdd(kernels *kernel.Set, larger softmax) {
	rescale := shrinkage(*s.largest(), *larger.largest())
	kernels.ScaleAdd(s.values(), larger.values(), rescale)
	*s.largest(), *s.sum() = *larger.largest(), *s.sum()*rescale+*larger.sum()
}

// sink adds a last position, whose value is zero. If its weight overflows, the mean is 0.
func (s softmax) sink(score float32) {
	*s.sum() += float32(math.Exp(float64(score - *s.largest())))
}

// finish writes the mean of the values.
func (s softmax) finish(dst []float32) {
	factor := 1 / *s.sum()
	for i, x := range s[:len(dst)] {
		dst[i] = x * factor
	}
}
