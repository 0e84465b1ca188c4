package nn

import (
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/interval"
)

// NetworkNames are the matrices of a gated network.
type NetworkNames struct{ Gate, Up, Down Name }

// FeedForward is a gated network. It splits by its hidden units.
type FeedForward struct {
	Hidden     int
	Activation backend.Activation
	Names      NetworkNames
}

func (f FeedForward) build(b *builder, in value) value {
	x, units := b.complete(in), b.split(Axis{Kind: HiddenUnits, Size: f.Hidden, Group: 1, Dim: 1}).Units
	network := f.Names.load(b, f.Hidden, units)
	hidden, result := b.splitScratch("hidden", units.Len()), b.result()
	b.step(func(l *lane) { l.Gate(l.of(hidden), l.of(x), network.Gate, network.Up, f.Activation) })
	b.project(hidden, backend.Product{Dst: result, Weights: network.Down})
	return value{Rows: result, partial: true}
}

func (n NetworkNames) load(b *builder, hidden int, units interval.Range) (f backend.FeedForward) {
	f.Gate, f.Up = b.rows(n.Gate, hidden, ByUnits, units), b.rows(n.Up, hidden, ByUnits, units)
	f.Down, _ = b.columns(n.Down, hidden, units) // a portion is whole blocks
	return f
}
