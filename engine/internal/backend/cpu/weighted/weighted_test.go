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

func TestGatesAndMultiplesMatchTheirTwins(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	random := func(n int, spread float64) []float32 {
		x := make([]float32, n)
		for i := range x {
			x[i] = float32(spread * rng.NormFloat64())
		}
		return x
	}
	for n := range 70 {
		start, x, gates := random(n+1, 1), random(n, 1), random(n, float64(1+n))
		for name, do := range map[string]func(*Kernels, []float32){
			"Gate":        func(k *Kernels, dst []float32) { k.Gate(dst, x, gates) },
			"AddMultiple": func(k *Kernels, dst []float32) { k.AddMultiple(dst, x, 0.3) },
		} {
			want := slices.Clone(start)
			do(&plainKernels, want[:n])
			for _, k := range All() {
				got := slices.Clone(start)
				do(k, got[:n])
				if !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 2e-6 }) {
					t.Fatalf("%s of %d in %s gives %v, not %v", name, n, k.Name, got, want)
				}
			}
		}
	}
}
