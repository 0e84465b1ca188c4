package cpu

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/dtype/dtypetest"
	"github.com/goclust/goclust/engine/internal/interval"
)

// coldBytes is more than any cache holds. Benchmarks go round so many, as a model does.
const coldBytes = 256 << 20

// A bench makes random operands on a device.
type bench struct {
	*Device
	tb  testing.TB
	rng *rand.Rand
}

func newBench(tb testing.TB, threads int) bench {
	d := New(threads)
	tb.Cleanup(d.Close)
	return bench{d, tb, rand.New(rand.NewPCG(1, 1))}
}

func (b bench) check(err error) {
	b.tb.Helper()
	if err != nil {
		b.tb.Fatal(err)
	}
}

func (b bench) rows(n, width int) backend.Rows {
	r, err := b.NewRows(n, width)
	b.check(err)
	for t := range n {
		for i := range width {
			host(r).Row(t)[i] = float32(b.rng.NormFloat64())
		}
	}
	return r
}

// matrices returns n matrices, all of whose panels are alike.
func (b bench) matrices(n int, t dtype.Type, rows, cols int) (all []backend.Matrix) {
	f := panel.Of(t)
	packed := make([]byte, f.Blocks(cols)*f.BlockBytes())
	f.Pack(packed, dtypetest.Random(t, b.rng, panel.Rows*cols), f.Blocks(cols))
	for range n {
		m := &Matrix{Multiplier: b.kernels.Multiplier(f), panels: panel.Count(rows), blocks: f.Blocks(cols)}
		var err error
		m.data, err = b.arena.Alloc(m.panels * len(packed))
		b.check(err)
		for p := range m.panels {
			copy(m.panel(p), packed)
		}
		all = append(all, m)
	}
	return all
}

// report gives the rates for what one iteration reads and multiplies.
func report(b *testing.B, bytes, products int) {
	perSecond := float64(b.N) / b.Elapsed().Seconds() / 1e9
	b.ReportMetric(float64(bytes)*perSecond, "GB/s")
	b.ReportMetric(float64(products)*perSecond, "GMAC/s")
}

func BenchmarkProject(b *testing.B) {
	for _, t := range []dtype.Type{dtype.Q4_K, dtype.Q6_K, dtype.F16, dtype.BF16} {
		for _, shape := range [][2]int{{4096, 2048}, {2048, 5632}, {4096, 14336}} {
			b.Run(fmt.Sprintf("%s/%dx%d", t, shape[0], shape[1]), func(b *testing.B) {
				d, rows, cols := newBench(b, runtime.GOMAXPROCS(0)), shape[0], shape[1]
				bytes := d.MatrixBytes(t, rows, cols)
				weights := d.matrices(ceilDiv(coldBytes, bytes), t, rows, cols)
				x, y := d.rows(backend.MaxBatch, cols), d.rows(backend.MaxBatch, rows)
				for _, tokens := range []int{1, 4, 16, backend.MaxBatch} {
					b.Run(fmt.Sprint(tokens), func(b *testing.B) {
						for i := 0; b.Loop(); i++ {
							d.Project(x.First(tokens), backend.Products{{Dst: y.First(tokens), Weights: weights[i%len(weights)]}})
						}
						report(b, bytes, tokens*rows*cols)
					})
				}
			})
		}
	}
}

// BenchmarkMix has a layer of Qwen3-30B-A3B.
func BenchmarkMix(b *testing.B) {
	const experts, active, width, hidden, n = 128, 8, 2048, 768, backend.MaxBatch
	d := newBench(b, runtime.GOMAXPROCS(0))
	m := &backend.Mixture{
		Held: interval.Range{Hi: experts}, Routing: backend.Routing{Active: active, Normalise: true},
		Gathered: d.rows(n, width), Hidden: d.rows(n, hidden), Sum: d.rows(n, width),
	}
	for range experts {
		in, out := d.matrices(2, dtype.Q4_K, hidden, width), d.matrices(1, dtype.Q4_K, width, hidden)
		m.Experts = append(m.Experts, backend.FeedForward{Gate: in[0], Up: in[1], Down: out[0]})
	}
	x, y, scores, choices := d.rows(n, width), d.rows(n, width), d.rows(n, experts), d.rows(n, experts)
	for _, tokens := range []int{1, n} {
		b.Run(fmt.Sprint(tokens), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				d.Copy(scores, choices.Slice(i*tokens%n, tokens))
				d.Mix(b.Context(), m, y.First(tokens), x.First(tokens), scores.First(tokens))
			}
			report(b, min(experts, tokens*active)*3*d.MatrixBytes(dtype.Q4_K, hidden, width), tokens*active*3*hidden*width)
		})
	}
}

// sequence returns pages with random keys and values for so many layers like a.
func (b bench) sequence(a backend.Attention, layers, positions int) (pages []backend.Buffer) {
	width := a.KVHeads.Len() * a.HeadDim
	k, v := b.rows(pageTokens, width), b.rows(pageTokens, width)
	for p := range backend.Pages(positions) {
		page, err := b.NewBuffer(layers * b.PageBytes(&a))
		b.check(err)
		pages = append(pages, page)
		b.Store(&a, backend.Span{Pages: pages, Position: p * pageTokens}, k, v)
		for layer := 1; layer < layers; layer++ {
			copy(bytesOf(page)[layer*b.PageBytes(&a):], bytesOf(page)[:b.PageBytes(&a)])
		}
	}
	return pages
}

// BenchmarkAttend has eight layers of Qwen3-30B-A3B.
func BenchmarkAttend(b *testing.B) {
	const layers, heads, group, dim, depth = 8, 32, 8, 128, 8192
	for _, cache := range []dtype.Type{dtype.F16, dtype.Q8_0} {
		b.Run(cache.String(), func(b *testing.B) {
			d := newBench(b, runtime.GOMAXPROCS(0))
			a := backend.Attention{
				Heads: interval.Range{Hi: heads}, KVHeads: interval.Range{Hi: heads / group}, Group: group, HeadDim: dim,
				Scale: 0.09, Rotation: &backend.Rotation{}, Cache: cache,
			}
			pages := d.sequence(a, layers, depth)
			q, dst := d.rows(backend.MaxBatch, heads*dim), d.rows(backend.MaxBatch, heads*dim)
			for _, c := range []struct{ tokens, depth int }{{1, depth}, {backend.MaxBatch, 512}, {backend.MaxBatch, depth}} {
				b.Run(fmt.Sprintf("%d_at_%d", c.tokens, c.depth), func(b *testing.B) {
					for i := 0; b.Loop(); i++ {
						a.Offset = i % layers * d.PageBytes(&a)
						d.Attend(&a, backend.Span{Pages: pages, Position: c.depth - c.tokens}, dst.First(c.tokens), q.First(c.tokens))
					}
					report(b, c.depth/pageTokens*d.PageBytes(&a), c.tokens*(c.depth-c.tokens/2)*2*heads*dim)
				})
			}
		})
	}
}
