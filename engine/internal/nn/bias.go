package nn

import (
	"encoding/gob"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/interval"
)

func init() { gob.Register(Bias{}) }

// Bias adds a vector to its input in place, once that is summed over the shares.
type Bias struct{ Name Name }

// BiasOf returns the bias that goes with a matrix.
func BiasOf(matrix Name) Bias { return Bias{matrix.bias()} }

func (a Bias) build(b *builder, in value) value {
	x := b.complete(in)
	bias := b.vector(a.Name, x.Width, all(x.Width)...)
	b.step(func(l *lane) { l.AddBias(l.of(x), bias) })
	return value{Rows: x}
}

// splitVector is vector for one whose cost follows the units of the latest axis.
func (b *builder) splitVector(n Name, total int, wanted interval.Range) backend.Vector {
	if b.layer != outsideLayers {
		cost := Cost{Bytes: float64(4 * total)}
		b.charge(ByUnits, cost)
		b.charge(Whole, Cost{}.Plus(cost, -1))
	}
	return b.vector(n, total, wanted)
}
