package delta

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// The shape of a layer of Qwen3.5-9B.
const (
	benchDim      = 128
	benchHeads    = 32
	benchLayers   = 24
	benchChannels = 8192
)

func filled(n, stride int, value func() float32) Rows {
	rows := Rows{make([]float32, n*stride), stride}
	for i := range rows.Data {
		rows.Data[i] = value()
	}
	return rows
}

// benchmarkLayers gives each call a layer's heads, with all layers' states in
// turn, which do not fit in a cache. It counts the rule's own 7 operations for
// each number of the state.
func benchmarkLayers(b *testing.B, k *Kernels, n int, logDecay, beta float32) {
	r := rand.New(rand.NewPCG(1, 2))
	x := filled(n, benchChannels, func() float32 { return float32(r.NormFloat64()) / 12 })
	out := filled(n, benchHeads*benchDim, r.Float32)
	decays := filled(n, 1, func() float32 { return logDecay })
	betas := filled(n, 1, func() float32 { return beta })
	states := filled(benchLayers*benchHeads, StateFloats(benchDim, benchDim), r.Float32)
	scratch := make([]float32, ScratchFloats(benchDim, benchDim))
	columns := func(rows Rows, head int) Rows { return Rows{rows.Data[head*benchDim:], rows.Stride} }
	layer := 0
	for b.Loop() {
		for i := range benchHeads {
			h := Head{
				KeyDim: benchDim, ValueDim: benchDim, N: n,
				Q: columns(x, i/2), K: columns(x, (benchHeads+i)/2), V: columns(x, benchHeads+i),
				Out: columns(out, i), LogDecay: decays, Beta: betas,
			}
			state := states.row(layer*benchHeads+i, states.Stride)
			k.Advance(state, state, &h, scratch)
		}
		layer = (layer + 1) % benchLayers
	}
	floats := float64(b.N) * benchHeads * benchDim * benchDim
	b.ReportMetric(7*floats*float64(n)/float64(b.Elapsed()), "GFLOP/s")
	b.ReportMetric(2*4*floats/float64(b.Elapsed()), "state-GB/s")
}

func BenchmarkAdvance(b *testing.B) {
	for _, k := range All() {
		for _, n := range []int{1, 4, 8, 16, 64, 512} {
			b.Run(fmt.Sprintf("%s/%d/usual", k.Name, n), func(b *testing.B) { benchmarkLayers(b, k, n, -0.1, 0.5) })
		}
		b.Run(k.Name+"/512/strong-decay", func(b *testing.B) { benchmarkLayers(b, k, 512, -12, 0.5) })
		b.Run(k.Name+"/512/only-decay", func(b *testing.B) { benchmarkLayers(b, k, 512, -0.2, 0) })
	}
}

func BenchmarkConvolve(b *testing.B) {
	const taps = 4
	for _, k := range All() {
		for _, n := range []int{1, 512} {
			b.Run(fmt.Sprintf("%s/%d", k.Name, n), func(b *testing.B) {
				r := rand.New(rand.NewPCG(1, 2))
				dst, x := filled(n, benchChannels, r.Float32), filled(n, benchChannels, r.Float32)
				history, weights := filled(taps-1, benchChannels, r.Float32), filled(taps, benchChannels, r.Float32)
				for b.Loop() {
					k.Convolve(dst, x, history, &Filter{Channels: benchChannels, Taps: taps, Weights: weights}, n)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/token")
			})
		}
	}
}
