package nn

import (
	"cmp"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
)

// Norm divides by the root mean square, and multiplies by weights.
type Norm struct {
	Name    Name // or none, for weights of 1
	Epsilon float32
	// The stored weights lack Bias, and then Factor unless that is 0.
	Bias, Factor float32
}

func (n Norm) build(b *builder, in value) value {
	x, out := b.complete(in), b.result()
	n.apply(b, out, x, x.Width)
	return value{Rows: out}
}

// apply normalises each run of size numbers.
func (n Norm) apply(b *builder, dst, x backend.Rows, size int) {
	weights := n.load(b, size)
	b.step(func(l *lane) { l.RMSNorm(l.of(dst), l.of(x), weights, n.Epsilon) })
}

func (n Norm) load(b *builder, size int) backend.Vector {
	if n.Name == (Name{}) {
		return b.place(slices.Repeat([]float32{1}, size))
	}
	return n.loadFrom(b, b.tensor(n.Name, 1, size))
}

func (n Norm) loadFrom(b *builder, t checkpoint.Tensor) backend.Vector {
	weights := b.floats(t)
	for i, w := range weights {
		weights[i] = (w + n.Bias) * cmp.Or(n.Factor, 1)
	}
	return b.place(weights)
}
