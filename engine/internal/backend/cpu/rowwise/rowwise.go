// Package rowwise holds the single-threaded kernels of encoders, but for their products with
// weights: norms, GELU, and attention over whole inputs.
package rowwise

import "math"

//go:generate go run ../gen

// Kernels are the kernels for one instruction set. plain.go says what each does.
type Kernels struct {
	Name string

	lanes       int // the first three take a positive multiple of this many numbers
	gelu        func(x []float32)
	moments     func(sums, x []float32, centre float32)
	standardise func(dst, x, weights, bias []float32, mean, factor float32)
	weigh       func(scores, state []float32, keys int)
	mix         func(dst, weights, values, before, after []float32, keys int)
}

const mostLanes = 16

// All returns the kernels that this CPU can run, the fastest first and plain Go last.
func All() []*Kernels { return append(assemblyKernels(), &plainKernels) }

// Scratch is room for one thread to work in.
type Scratch [2 * mostLanes]float32

// GELU replaces x by x·Φ(x). A number's result does not depend on its place.
func (k *Kernels) GELU(x []float32) {
	whole := len(x) - len(x)%k.lanes
	if whole > 0 {
		k.gelu(x[:whole])
	}
	if whole < len(x) {
		rest := make([]float32, k.lanes)
		copy(rest, x[whole:])
		k.gelu(rest)
		copy(x[whole:], rest)
	}
}

// LayerNorm sets dst, which may be x, to x less its mean, over its standard deviation, times weights, plus bias.
func (k *Kernels) LayerNorm(dst, x, weights, bias []float32, epsilon float32, s *Scratch) {
	x, weights, bias = x[:len(dst)], weights[:len(dst)], bias[:len(dst)]
	// The second pass keeps a large mean from swamping the variance.
	mean, _ := k.means(x, 0, s)
	_, variance := k.means(x, mean, s)
	factor, whole := float32(1/math.Sqrt(float64(variance+epsilon))), len(x)-len(x)%k.lanes
	if whole > 0 {
		k.standardise(dst[:whole], x, weights, bias, mean, factor)
	}
	standardiseGo(dst[whole:], x[whole:], weights[whole:], bias[whole:], mean, factor)
}

// means returns those of x less a centre, and of its square.
func (k *Kernels) means(x []float32, centre float32, s *Scratch) (mean, meanSquare float32) {
	whole := len(x) - len(x)%k.lanes
	momentsGo(s[:], x[whole:], centre)
	mean, meanSquare = s[0], s[1]
	if whole > 0 {
		k.moments(s[:], x[:whole], centre)
		for i := range k.lanes {
			mean, meanSquare = mean+s[i], meanSquare+s[k.lanes+i]
		}
	}
	return mean / float32(len(x)), meanSquare / float32(len(x))
}
