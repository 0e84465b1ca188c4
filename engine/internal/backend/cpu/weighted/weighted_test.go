package weighted

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestKernelsMatchTheirTwins(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	random := func(n int) []float32 {
		x := make([]float32, n)
		for i := range x {
			x[i] = float32(rng.NormFloat64())
		}
		return x
	}
	near := func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-4 }
	for range 40 {
		width, weights := 16*(1+rng.IntN(4)), random(1+rng.IntN(70))
		stride := width + rng.IntN(5)
		rows := random(len(weights) * stride)
		for _, sum := range []func(*Kernels, []float32, []float32, []float32, int){(*Kernels).Sum, (*Kernels).SumPositive} {
			want := slices.Clone(rows)
			sum(&plainKernels, want[:width], rows, weights, stride)
			for _, k := range All() {
				got := slices.Clone(rows)
				sum(k, got[:width], got, weights, stride)
				if !slices.EqualFunc(got, want, near) {
					t.Fatalf("%s sums %d rows to %v, want %v", k.Name, len(weights), got[:width], want[:width])
				}
			}
		}
	}
}
