//go:build gpu

package gpu

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"
	"unsafe"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/internal/cuda/driver"
	"github.com/goclust/goclust/test/gputest"
)

// open returns a card on which each piece of memory stands alone, so that the
// double catches a kernel that overruns it.
func open(t testing.TB) *card {
	g, err := newCard(gputest.Open(t, 0))
	gputest.Check(t, err)
	g.slabSize = func(n, _ int) int { return n }
	t.Cleanup(func() { gputest.Check(t, g.runner.Close()) })
	return g
}

func agree(t *testing.T, g *card, exercises ...exercise) {
	t.Helper()
	for _, e := range exercises {
		if err := g.compare(t.Context(), e); err != nil {
			t.Error(err)
		}
	}
}

func projection(t dtype.Type, tokens, rows, cols int) exercise {
	return exercise{fmt.Sprintf("a product of %d tokens and %d by %d %v", tokens, rows, cols, t), roundingOf(t), func(b *bench) backend.Rows {
		m, y := b.matrix(t, rows, cols), b.zeros(tokens, rows)
		b.Project(b.rows(tokens, cols), backend.Products{{Dst: y, Weights: m}})
		return y
	}}
}

// The widths pass one warp's 32 units, and end inside a tile's piece.
func products(t *testing.T, g *card) {
	for typ := range layouts {
		cols := map[int]int{1: 149, 32: 35 * 32, 256: 5 * 256}[typ.BlockSize()]
		agree(t, g, projection(typ, 1, 11, cols), projection(typ, 3, 2, typ.BlockSize()), projection(typ, 9, 13, min(cols, 7*typ.BlockSize(), 512)))
	}
	for _, typ := range []dtype.Type{dtype.BF16, dtype.Q4_0, dtype.Q3_K} {
		agree(t, g, projection(typ, 65, 67, max(32, typ.BlockSize())))
	}
}

func TestProductsMatchTheCPU(t *testing.T) { products(t, open(t)) }

func TestProductsWithoutDP4A(t *testing.T) {
	if gputest.OnDouble() && !gputest.Alone(t, gputest.Nano()) {
		return
	}
	defer func(code []byte) { withDP4A = code }(withDP4A)
	withDP4A = withoutDP4A
	products(t, open(t))
}

func TestEveryWeightIsDecodedExactly(t *testing.T) {
	g := open(t)
	for typ := range layouts {
		agree(t, g, exactProjection(typ, 2, 512), exactProjection(typ, 9, 512))
	}
}

func TestFusedStepsMatchTheCPU(t *testing.T) {
	g := open(t)
	for _, tokens := range []int{1, 2, 9, 10} {
		agree(t, g, network(dtype.F32, dtype.F32, tokens, 50, 7), network(dtype.Q4_0, dtype.Q8_0, tokens, 160, 9), network(dtype.F16, dtype.Q5_K, tokens, 256, 5))
	}
	agree(t, g, network(dtype.Q8_0, dtype.Q8_0, 1, 4096+32, 3))
	for _, tokens := range []int{2, 9} {
		for part := range 3 {
			agree(t, g, exercise{fmt.Sprint("product ", part, " of three"), 1e-3, func(b *bench) backend.Rows {
				var all backend.Products
				for i, typ := range []dtype.Type{dtype.Q4_1, dtype.F16, dtype.IQ4_NL} {
					all[i].Dst, all[i].Weights = b.zeros(tokens, 17-5*i), b.matrix(typ, 17-5*i, 64)
				}
				b.Project(b.rows(tokens, 64), all)
				return all[part].Dst
			}})
		}
	}
}

func TestRowStepsMatchTheCPU(t *testing.T) {
	g := open(t)
	for name, step := range map[string]func(b *bench, x backend.Rows){
		"a bias":             func(b *bench, x backend.Rows) { b.AddBias(x, b.vector(x.Width)) },
		"a sum":              func(b *bench, x backend.Rows) { b.Add(x, b.rows(x.N, x.Width)) },
		"a cap":              func(b *bench, x backend.Rows) { b.Cap(x, 1.5) },
		"a norm of heads":    func(b *bench, x backend.Rows) { b.RMSNorm(x, x, b.vector(30), 1e-3) },
		"a copy over itself": func(b *bench, x backend.Rows) { b.Copy(x.Slice(0, 4), x.Slice(1, 4)) },
		"a bias and a norm": func(b *bench, x backend.Rows) {
			bias, weights := b.vector(x.Width), b.vector(x.Width)
			b.AddBias(x, bias)
			b.RMSNorm(x, x, weights, 1e-3)
		},
		"a share of nothing": func(b *bench, x backend.Rows) {
			b.Project(b.zeros(2, 0), backend.Products{{Dst: x.First(2), Weights: b.matrix(dtype.Q4_0, x.Width, 0)}})
		},
		"a mixture": func(b *bench, x backend.Rows) {
			m := backend.Mixture{Held: interval.Range{Lo: 1, Hi: 4}, Routing: backend.Routing{Active: 2}, Gathered: b.zeros(x.N, x.Width), Hidden: b.zeros(x.N, 8), Sum: b.zeros(x.N, x.Width)}
			m.Experts = make([]backend.FeedForward, m.Held.Len())
			for i := range m.Experts {
				m.Experts[i] = backend.FeedForward{Gate: b.matrix(dtype.F32, 8, x.Width), Up: b.matrix(dtype.F32, 8, x.Width), Down: b.matrix(dtype.F32, x.Width, 8)}
			}
			b.Mix(b.ctx, &m, x, x, b.rows(x.N, 5))
		},
	} {
		agree(t, g, exercise{name, 1e-5, func(b *bench) backend.Rows {
			x := b.rows(5, 270)
			step(b, x)
			return x
		}})
	}
}

func TestAttentionMatchesTheCPU(t *testing.T) {
	g := open(t)
	one := backend.Attention{Heads: interval.Range{Hi: 1}, KVHeads: interval.Range{Hi: 1}, Group: 1, HeadDim: 256}
	// These heads start and end inside groups.
	some := backend.Attention{Heads: interval.Range{Lo: 4, Hi: 8}, KVHeads: interval.Range{Lo: 1, Hi: 3}, Group: 3, HeadDim: 22, Column: 5, ScoreCap: 2}
	some.Rotation = &backend.Rotation{Rope: backend.Rope{Halves: true}}
	sliding := some
	sliding.Window = 37
	for _, typ := range []dtype.Type{dtype.F32, dtype.F16, dtype.Q8_0} {
		agree(t, g, attention(typ, one, 256, 1, 1), attention(typ, one, 128, 130, 3), attention(typ, some, 22, 300, 1),
			attention(typ, some, 12, 140, 20), attention(typ, sliding, 22, 170, 15))
	}
}

func TestANaNReachesTheResult(t *testing.T) {
	d := open(t).NewDevice()
	defer d.Close()
	got, err := exercise{run: func(b *bench) backend.Rows {
		m, x, y, values := b.matrix(dtype.Q4_0, 1, 64), b.zeros(1, 64), b.zeros(1, 1), b.numbers(64)
		values[41] = float32(math.NaN())
		b.Write(x, values)
		b.Project(x, backend.Products{{Dst: y, Weights: m}})
		return y
	}}.result(t.Context(), d)
	if err != nil || !math.IsNaN(float64(got[0])) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestRepeatedStepsBecomeOneGraph(t *testing.T) {
	g := open(t)
	if _, err := g.runner.Record(func() error { return nil }); errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	agree(t, g, exercise{"a step that repeats", 1e-3, func(b *bench) backend.Rows {
		gate, up, down, weights := b.matrix(dtype.Q8_0, 32, 64), b.matrix(dtype.Q8_0, 32, 64), b.matrix(dtype.Q8_0, 64, 32), b.vector(64)
		x, h, hidden := b.zeros(1, 64), b.zeros(1, 64), b.zeros(1, 32)
		for range 2 * recordAt {
			b.Begin()
			b.Write(x, b.numbers(64))
			b.Add(x, h)
			b.RMSNorm(h, x, weights, 1e-5)
			b.Gate(hidden, h, gate, up, backend.SiLU)
			b.Project(hidden, backend.Products{{Dst: h, Weights: down}})
			b.must(b.Finish(b.ctx))
		}
		if p, ok := b.Device.(*processor); ok {
			if len(p.routines) != 1 {
				t.Errorf("%d routines, want one", len(p.routines))
			}
			for _, r := range p.routines {
				if r.graph == nil || len(r.launches) != 5 {
					t.Errorf("one of %d routines is %+v, want one graph of 5 kernels", len(p.routines), r)
				}
			}
		}
		return h
	}})
}

func TestSelfCheckCatchesAWrongKernel(t *testing.T) {
	gputest.Check(t, open(t).check(t.Context()))
	g := open(t)
	g.kernels["multiply_tiles"] = g.kernels["multiply_split_tiles"]
	if err := g.check(t.Context()); err == nil || !strings.Contains(err.Error(), "fails its self-check: a product of 9 tokens") {
		t.Errorf("got %v", err)
	}
}

func TestOutOfMemoryLasts(t *testing.T) {
	g := open(t)
	d := g.NewDevice()
	defer d.Close()
	_, err := d.NewRows(1024, int(g.Info().MemoryBytes/1024))
	if later := d.Finish(context.Background()); !errors.Is(err, driver.OutOfMemory) || !errors.Is(later, driver.OutOfMemory) {
		t.Errorf("got %v and then %v", err, later)
	}
}

func TestArgumentsHaveTheKernelsSizes(t *testing.T) {
	sizes := map[string]uintptr{
		"each": unsafe.Sizeof(eachArg{}), "normalise": unsafe.Sizeof(normArg{}), "quantise": unsafe.Sizeof(quantiseArg{}), "pack": unsafe.Sizeof(packArg{}),
		"multiply_vectors": unsafe.Sizeof(vectorsArg{}), "tiles": unsafe.Sizeof(tilesArg{}), "store": unsafe.Sizeof(storeArg{}),
		"attend": unsafe.Sizeof(attendArg{}), "merge": unsafe.Sizeof(attendArg{}),
	}
	found := regexp.MustCompile(`\.param \.align 8 \.b8 (\w+)_param_0\[(\d+)\]`).FindAllStringSubmatch(string(withDP4A), -1)
	if len(found) != len(open(t).kernels) {
		t.Errorf("the PTX has %d kernels", len(found))
	}
	for _, kernel := range found {
		for part, size := range sizes {
			if strings.Contains(kernel[1], part) && fmt.Sprint(size) != kernel[2] {
				t.Errorf("%s takes %s bytes, and is given %d", kernel[1], kernel[2], size)
			}
		}
	}
}
