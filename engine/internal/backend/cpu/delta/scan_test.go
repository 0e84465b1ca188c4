package delta

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// A scanText is a head's tokens. Its factors are the decay, the step and the skip.
type scanText struct {
	Scan
	n                     int
	keys, values, factors Rows
}

func randomScanText(r *rand.Rand, s Scan, n int) scanText {
	return scanText{s, n, randomRows(r, n, 2*s.KeyDim), randomRows(r, n, s.ValueDim), filled(n, 3, r.Float32)}
}

// run returns the results of all tokens, taken so many at a time. Each call writes a new state.
func (x scanText) run(k *Kernels, size int) (results Rows) {
	state, keys, tokens := make([]float32, x.StateFloats()), nans(size*x.KeyFloats()), nans(size*x.TokenFloats())
	results.Stride = x.ValueDim
	for first := 0; first < x.n; first += size {
		n, next := min(size, x.n-first), nans(len(state))
		for t := range n {
			factors := x.factors.row(first+t, 3)
			x.SetKey(keys, t, x.keys.row(first+t, 2*x.KeyDim))
			x.SetToken(tokens, t, x.values.row(first+t, x.ValueDim), factors[0], factors[1], factors[2])
		}
		k.Scan(x.Scan, next, state, keys, tokens, n)
		for t := range n {
			results.Data = append(results.Data, x.Result(tokens, t)...)
		}
		state = next
	}
	return results
}

func (x scanText) inFloat64() (results [][]float64) {
	keys, factors := widened(x.keys, x.n, 2*x.KeyDim), widened(x.factors, x.n, 3)
	state := make([]float64, x.KeyDim*x.ValueDim)
	for t, values := range widened(x.values, x.n, x.ValueDim) {
		for j, value := range values {
			values[j] *= factors[t][2]
			for i := range x.KeyDim {
				s := &state[i*x.ValueDim+j]
				*s = factors[t][0]**s + keys[t][i]*factors[t][1]*value
				values[j] += keys[t][x.KeyDim+i] * *s
			}
		}
		results = append(results, values)
	}
	return results
}

func TestScanMatchesFloat64HoweverTokensAreCut(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(3, 4))
	for range 12 {
		text := randomScanText(r, Scan{1 + r.IntN(30), 1 + r.IntN(80)}, 1+r.IntN(20))
		for _, k := range All() {
			got := text.run(k, text.n)
			checkRows(t, k.Name, got, text.inFloat64(), 1e-5)
			if size := 1 + r.IntN(4); !slices.Equal(text.run(k, size).Data, got.Data) {
				t.Errorf("%s, %+v: %d tokens at a time differ from all at once", k.Name, text.Scan, size)
			}
		}
	}
}

func BenchmarkScan(b *testing.B) {
	s, r := Scan{128, 64}, rand.New(rand.NewPCG(1, 2))
	for _, k := range All() {
		for _, n := range []int{1, 16, 32, 64} {
			b.Run(fmt.Sprintf("%s/%d", k.Name, n), func(b *testing.B) {
				state, keys, tokens := make([]float32, s.StateFloats()), filled(n, s.KeyFloats(), r.Float32), filled(n, s.TokenFloats(), r.Float32)
				for b.Loop() {
					k.Scan(s, state, state, keys.Data, tokens.Data, n)
				}
				b.ReportMetric(5*float64(b.N*n*len(state))/math.Max(1, float64(b.Elapsed())), "GFLOP/s")
			})
		}
	}
}
