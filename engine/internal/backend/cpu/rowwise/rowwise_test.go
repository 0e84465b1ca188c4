package rowwise

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func random(rng *rand.Rand, n int, mean, spread float64) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(mean + spread*rng.NormFloat64())
	}
	return x
}

func checkClose(t *testing.T, what string, got, want []float32, tolerance float64) {
	t.Helper()
	for i, w := range want {
		if got[i] != w && !(math.Abs(float64(got[i]-w)) <= tolerance*max(1, math.Abs(float64(w)))) {
			t.Fatalf("%s: [%d] of %d is %g, want %g", what, i, len(want), got[i], w)
		}
	}
}

func TestGELU(t *testing.T) {
	x := append(random(rand.New(rand.NewPCG(1, 1)), 2000, 0, 3), 0, 1e30, -1e30, 40, -40)
	want := slices.Clone(x)
	geluGo(want)
	for _, k := range All() {
		got, alone := slices.Clone(x), slices.Clone(x)
		k.GELU(got)
		checkClose(t, k.Name, got, want, 1e-6)
		for part := range slices.Chunk(alone, 7) {
			k.GELU(part)
		}
		if !slices.Equal(alone, got) {
			t.Errorf("%s: a number's place changes its bits", k.Name)
		}
		faulty := []float32{float32(math.NaN())}
		k.GELU(faulty)
		if !math.IsNaN(float64(faulty[0])) {
			t.Errorf("%s: a NaN becomes %g", k.Name, faulty[0])
		}
	}
}

func TestLayerNorm(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, n := range []int{3, 16, 70, 384} {
		x, weights, bias := random(rng, n, 20, 1), random(rng, n, 1, 1), random(rng, n, 0, 1)
		want := make([]float32, n)
		plainKernels.LayerNorm(want, x, weights, bias, 1e-5, new(Scratch))
		for _, k := range All() {
			got := slices.Clone(x)
			k.LayerNorm(got, got, weights, bias, 1e-5, new(Scratch))
			checkClose(t, k.Name, got, want, 1e-4)
		}
	}
}

func TestAttend(t *testing.T) {
	const strips, keys = 3, 37
	rng := rand.New(rand.NewPCG(3, 3))
	scores, values := random(rng, keys*ScoreStride, 0, 5), random(rng, strips*keys*Strip, 0, 1)
	for key := range 5 {
		scores[key*ScoreStride+2] = -math.MaxFloat32
	}
	attend := func(k *Kernels, chunk int) []float32 {
		var s Softmax
		s.Reset()
		results, weights := make([]float32, strips*Queries*Strip), slices.Clone(scores)
		for first := 0; first < keys; first += chunk {
			k.Attend(results, weights[first*ScoreStride:], Values{values[first*Strip:], keys * Strip, min(chunk, keys-first), first+chunk >= keys}, &s)
		}
		return results
	}
	for _, k := range All() {
		for _, chunk := range []int{1, 5, keys} {
			checkClose(t, k.Name, attend(k, chunk), attend(&plainKernels, keys), 1e-5)
		}
	}
}
