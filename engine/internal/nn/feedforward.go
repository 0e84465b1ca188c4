package nn

import (
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/interval"
)

// NetworkNames are the matrices of a network. It may have no Gate.
type NetworkNames struct{ Gate, Up, Down Name }

// FeedForward is a network whose result is as wide as its input. It splits by its hidden units.
type FeedForward struct {
	Hidden        int
	Activation    backend.Activation
	Limit, Offset float32 // see [backend.Unit]
	Names         NetworkNames
	Biases        bool // each matrix has one
}

func (f FeedForward) unit() backend.Unit {
	return backend.Unit{Activation: f.Activation, Limit: f.Limit, Offset: f.Offset}
}

func (f FeedForward) gated() bool { return f.Names.Gate != Name{} }

// plain reports whether every device can run it.
func (f FeedForward) plain() bool { return f.gated() && !f.Biases && f.unit().Plain() }

func (f FeedForward) build(b *builder, in value) value {
	x, units := b.complete(in), b.split(Axis{Kind: HiddenUnits, Size: f.Hidden, Group: 1, Dim: 1}).Units
	network, out := f.load(b, x.Width, units)
	hidden, unit := b.splitScratch("hidden", units.Len()), f.unit()
	if f.plain() {
		b.step(func(l *lane) { l.Gate(l.of(hidden), l.of(x), network.Gate, network.Up, unit.Activation) })
	} else {
		b.step(func(l *lane) { l.Device.(backend.Networks).Hidden(l.of(hidden), l.of(x), &network, unit) })
	}
	if f.Biases {
		return BiasOf(f.Names.Down).build(b, out.project(b, hidden))
	}
	return out.project(b, hidden)
}

// load leaves out the bias of Down.
func (f FeedForward) load(b *builder, width int, units interval.Range) (n backend.FeedForward, out outlet) {
	if !f.plain() {
		b.need(backend.OpNetworks)
	}
	inlet := func(name Name) (m backend.Matrix, bias backend.Vector) {
		m = b.matrix(b.tensor(name, f.Hidden, width), ByUnits, ranges{units}, all(width))
		if f.Biases {
			bias = b.splitVector(name.bias(), f.Hidden, units)
		}
		return m, bias
	}
	if f.gated() {
		n.Gate, n.GateBias = inlet(f.Names.Gate)
	}
	n.Up, n.UpBias = inlet(f.Names.Up)
	out = b.outletTo(width, f.Names.Down, f.Hidden, func(units interval.Range) ranges { return ranges{units} }) // by columns, these are whole blocks
	n.Down = out.weights
	return n, out
}
