package cpu

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/kernel"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/dtype/dtypetest"
)

// eachTypeAndSet is for the operations that reach into a matrix's panels themselves, since a
// published file may have that matrix in any type.
func eachTypeAndSet(t *testing.T, test func(b bench, typ dtype.Type)) {
	for _, set := range kernel.Sets() {
		t.Run(set.Name, func(t *testing.T) {
			b := newBench(t, 2)
			b.kernels = set
			for _, typ := range dtype.All() {
				test(b, typ)
			}
		})
	}
}

func (b bench) load(typ dtype.Type, data []byte, rows, cols int) backend.Matrix {
	weights := backend.WeightsAt(bytes.NewReader(data), typ, rows, cols)
	weights.Scale = 0.5
	m, err := b.LoadMatrix(b.tb.Context(), weights)
	b.check(err)
	return m
}

func TestHeadsAreProjectedAsWholeMatricesAre(t *testing.T) {
	const heads, inputs, outputs, column = 2, 256, 48, 32
	eachTypeAndSet(t, func(b bench, typ dtype.Type) {
		data := dtypetest.Random(typ, b.rng, heads*outputs*inputs)
		p := &backend.HeadProduct{Weights: b.load(typ, data, heads*outputs, inputs), Heads: heads, Inputs: inputs, Outputs: outputs, Column: column}
		last := b.load(typ, data[len(data)/heads:], outputs, inputs)
		for _, tokens := range []int{1, 6} {
			x, got, own, want := b.rows(tokens, heads*inputs), b.rows(tokens, column+heads*outputs), b.rows(tokens, inputs), b.rows(tokens, outputs)
			for i := range tokens {
				copy(host(own).Row(i), host(x).Row(i)[inputs:])
			}
			b.ProjectHeads(p, got, x)
			b.Project(own, backend.Products{{Dst: want, Weights: last}})
			for i := range tokens {
				if !slices.Equal(host(got).Row(i)[column+outputs:], host(want).Row(i)) {
					b.tb.Errorf("%v: token %d of %d differs", typ, i, tokens)
				}
			}
		}
	})
}

func TestStreamsAreWeighedAsByAWholeMatrix(t *testing.T) {
	const streams, width = 3, 768 // the slices of the largest blocks are uneven
	eachTypeAndSet(t, func(b bench, typ dtype.Type) {
		zeros, err := b.LoadVector(b.tb.Context(), make([]float32, streams))
		b.check(err)
		one, err := b.LoadVector(b.tb.Context(), []float32{1})
		b.check(err)
		m := b.load(typ, dtypetest.Random(typ, b.rng, streams*streams*width), streams, streams*width)
		for _, tokens := range []int{1, 6} {
			x, got, logits := b.rows(tokens, streams*width), b.rows(tokens, width), b.rows(tokens, streams)
			b.Collapse(&backend.HyperConnection{Streams: streams, Weights: m, Scales: one, Biases: zeros}, got, backend.Rows{N: tokens}, x)
			b.Project(x, backend.Products{{Dst: logits, Weights: m}})
			row, want := host(x).Row(tokens-1), float32(0)
			for s, logit := range host(logits).Row(tokens - 1) {
				want += row[s*width] * sigmoidOf(logit*b.inverseRootMeanSquare(row, 0))
			}
			if got := host(got).Row(tokens - 1)[0]; !(math.Abs(float64(got-want)) < 1e-4) {
				b.tb.Errorf("%v: the last of %d tokens gets %g, want %g", typ, tokens, got, want)
			}
		}
	})
}
