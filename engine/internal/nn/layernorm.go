package nn

import (
	"encoding/gob"
	"fmt"

	"github.com/goclust/goclust/engine/internal/backend"
)

func init() { gob.Register(LayerNorm{}) }

// LayerNorm takes away the mean, divides by the standard deviation, and multiplies by weights.
type LayerNorm struct {
	Name    Name
	Epsilon float32
	Biased  bool
	InPlace bool // it changes its input, even the residual stream
}

func (n LayerNorm) build(b *builder, in value) value {
	b.need(backend.OpEncoder)
	x := b.complete(in)
	out := x
	if !n.InPlace {
		out = b.scratch(fmt.Sprint("branch ", b.depth), x.Width)
	}
	var bias backend.Vector
	weights := b.vector(n.Name, x.Width, all(x.Width)...)
	if n.Biased {
		bias = b.vector(n.Name.bias(), x.Width, all(x.Width)...)
	}
	b.step(func(l *lane) { l.Device.(backend.Encoding).LayerNorm(l.of(out), l.of(x), weights, bias, n.Epsilon) })
	return value{Rows: out}
}
