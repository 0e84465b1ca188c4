package gpu

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/dtype/dtypetest"
	"github.com/goclust/goclust/engine/internal/interval"
)

// An exercise computes something small from seeded numbers, on any device.
type exercise struct {
	name string
	// tolerance is the error that rounding explains, as a fraction of the result.
	tolerance float64
	run       func(*bench) backend.Rows
}

// check compares each kernel with the CPU's, in case the driver has compiled one
// wrongly or the GPU is faulty.
func (g *card) check(ctx context.Context) error {
	fused := network(dtype.Q8_0, dtype.Q8_0, 1, 256, 8)
	fused.tolerance = 1e-2 // a GPU's last bit may round an activation the other way
	all := []exercise{fused}
	for _, t := range slices.Sorted(maps.Keys(layouts)) {
		all = append(all, exactProjection(t, 1, 256))
	}
	for _, t := range []dtype.Type{dtype.F16, dtype.Q4_K, dtype.Q6_K} {
		all = append(all, exactProjection(t, mostForVectors+1, max(unit, t.BlockSize())))
	}
	// Their lengths differ, or what one leaves in scratch memory could pass for the next's.
	for i, t := range []dtype.Type{dtype.F32, dtype.F16, dtype.Q8_0} {
		all = append(all, attention(t, backend.Attention{Heads: interval.Range{Hi: 2}, KVHeads: interval.Range{Hi: 1}, Group: 2, HeadDim: 32}, 32, 3+i, 3))
	}
	if err := g.compare(ctx, all...); err != nil {
		return fmt.Errorf("%v fails its self-check: %w; update the driver, and report this with the output of \"goclust doctor\"", g.Info(), err)
	}
	return nil
}

func (g *card) compare(ctx context.Context, exercises ...exercise) error {
	gpu, cores := g.NewDevice(), cpu.New(1)
	defer gpu.Close()
	defer cores.Close()
	for _, e := range exercises {
		got, err := e.result(ctx, gpu)
		want, failure := e.result(ctx, cores)
		if err = cmp.Or(err, failure); err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
		var wrong, size float64
		for i, w := range want {
			wrong, size = wrong+math.Pow(float64(got[i]-w), 2), size+float64(w*w)
		}
		if off := math.Sqrt(wrong / size); !(off <= e.tolerance) {
			return fmt.Errorf("%s differs from the CPU's by %.2g of its size, where rounding explains %g", e.name, off, e.tolerance)
		}
	}
	return nil
}

func (e exercise) result(ctx context.Context, d backend.Device) (values []float32, err error) {
	b := &bench{Device: d, ctx: ctx, random: rand.New(rand.NewPCG(1, 2))}
	defer func() {
		if b.err != nil {
			_, err = recover(), b.err
		}
	}()
	x := e.run(b)
	values = make([]float32, x.N*x.Width)
	onHost, err := d.Result(ctx, x)
	onHost.CopyTo(values)
	return values, err
}

// A bench makes inputs on a device.
type bench struct {
	backend.Device
	ctx    context.Context
	random *rand.Rand
	err    error
}

// must leaves the exercise at an error.
func (b *bench) must(err error) {
	b.err = err
	if err != nil {
		panic(err)
	}
}

func (b *bench) numbers(n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(b.random.NormFloat64())
	}
	return values
}

func (b *bench) zeros(n, width int) backend.Rows {
	r, err := b.NewRows(n, width)
	b.must(err)
	return r
}

func (b *bench) rows(n, width int) backend.Rows {
	r := b.zeros(n, width)
	b.Begin()
	b.Write(r, b.numbers(n*width))
	b.must(b.Finish(b.ctx))
	return r
}

func (b *bench) vector(n int) backend.Vector {
	v, err := b.LoadVector(b.ctx, b.numbers(n))
	b.must(err)
	return v
}

func (b *bench) matrix(t dtype.Type, rows, cols int) backend.Matrix {
	m, err := b.LoadMatrix(b.ctx, backend.WeightsAt(bytes.NewReader(dtypetest.Random(t, b.random, max(rows*cols, t.BlockSize()))), t, rows, cols))
	b.must(err)
	return m
}

// roundingOf allows for activations in 8 bits. In types with blocks of 32, both
// devices round them alike; in others the CPU has one scale where the GPU has 8.
func roundingOf(types ...dtype.Type) (tolerance float64) {
	for _, t := range types {
		tolerance = max(tolerance, map[int]float64{1: 1e-5, 32: 1e-3, 256: 4e-2}[t.BlockSize()])
	}
	return tolerance
}

// exactProjection has activations that are whole numbers up to 127, which neither
// device rounds. So the least fault in a weight shows.
func exactProjection(t dtype.Type, tokens, cols int) exercise {
	return exercise{fmt.Sprintf("a product of %d tokens and %v", tokens, t), 1e-5, func(b *bench) backend.Rows {
		const rows = 5
		m, x, y, values := b.matrix(t, rows, cols), b.zeros(tokens, cols), b.zeros(tokens, rows), make([]float32, tokens*cols)
		for i := range values {
			values[i] = float32(b.random.IntN(255) - 127)
			if i%unit == 7 {
				values[i] = 127
			}
		}
		b.Write(x, values)
		b.Project(x, backend.Products{{Dst: y, Weights: m}})
		return y
	}}
}

// network is the first half of a feed-forward network, whose steps all fuse.
func network(gate, up dtype.Type, tokens, width, hidden int) exercise {
	return exercise{fmt.Sprintf("a gate of %v and %v for %d tokens", gate, up, tokens), roundingOf(gate, up), func(b *bench) backend.Rows {
		first, second, weights := b.matrix(gate, hidden, width), b.matrix(up, hidden, width), b.vector(width)
		x, h, y := b.rows(tokens, width), b.rows(tokens, width), b.zeros(tokens, hidden)
		b.Add(x, h)
		b.RMSNorm(h, x, weights, 1e-5)
		b.Gate(y, h, first, second, backend.Activation(1-tokens%2))
		return y
	}}
}

// attention fills layer 1 of a cache with some tokens, and attends for the last few.
func attention(t dtype.Type, a backend.Attention, rotated, tokens, last int) exercise {
	name := fmt.Sprintf("attention for %d of %d tokens, with heads of %d in %v", last, tokens, a.HeadDim, t)
	return exercise{name, map[dtype.Type]float64{dtype.F32: 1e-5, dtype.F16: 1e-3, dtype.Q8_0: 2e-2}[t], func(b *bench) backend.Rows {
		a := a
		a.Scale, a.Cache = float32(1/math.Sqrt(float64(a.HeadDim))), t
		a.Rotation = &backend.Rotation{Rope: backend.Rope{Magnitude: 1.1, Halves: a.Rotation != nil && a.Rotation.Halves}}
		positions := make([]int, tokens)
		for i := range positions {
			positions[i] = i
		}
		for i := range rotated / 2 {
			a.Rotation.Freqs = append(a.Rotation.Freqs, math.Pow(0.7, float64(i)))
		}
		a.Rotation.Seek(positions)
		a.Offset = b.PageBytes(&a)
		var span backend.Span
		for range backend.Pages(tokens) {
			page, err := b.NewBuffer(2 * a.Offset)
			b.must(err)
			span.Pages = append(span.Pages, page)
		}
		width, shared := a.Heads.Len()*a.HeadDim, a.KVHeads.Len()*a.HeadDim
		q, k, v, y := b.rows(tokens, width), b.rows(tokens, shared), b.rows(tokens, shared), b.zeros(last, a.Column+width)
		b.Store(&a, span, k, v)
		b.Attend(&a, span, y, q)
		return y
	}}
}
