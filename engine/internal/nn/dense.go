package nn

import (
	"encoding/gob"

	"github.com/goclust/goclust/engine/internal/backend"
)

func init() { gob.Register(Dense{}) }

// Dense is a Linear with a bias and an activation.
type Dense struct {
	Linear
	Activation backend.Activation
}

func (d Dense) build(b *builder, in value) value {
	b.need(backend.OpNetworks)
	x, out := b.complete(in), b.scratch(d.Name.GGUF, d.Outputs)
	network := &backend.FeedForward{Up: b.matrix(b.tensor(d.Name, d.Outputs, x.Width), Whole, all(d.Outputs), all(x.Width))}
	network.UpBias = b.vector(d.Name.bias(), d.Outputs, all(d.Outputs)...)
	b.step(func(l *lane) {
		l.Device.(backend.Networks).Hidden(l.of(out), l.of(x), network, backend.Unit{Activation: d.Activation})
	})
	return value{Rows: out}
}
