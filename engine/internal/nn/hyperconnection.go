package nn

import (
	"encoding/gob"

	"github.com/goclust/goclust/engine/internal/backend"
)

func init() { gob.Register(HyperConnection{}) }

// A HyperConnection stands for [Residual] in a model of several streams. Its Body reads a weighted
// sum of them, and each then becomes a weighted sum of them all and the result. Each token makes
// its own weights from its streams. With no Body, it only gives that first sum.
type HyperConnection struct {
	Name                 Name // what those of its tensors begin with
	NormEpsilon, Epsilon float32
	Rounds               int // see [backend.HyperConnection]
	Body                 Chain
}

func (h HyperConnection) body() Chain { return h.Body }

func (h HyperConnection) part(word string) Name {
	return Name{h.Name.GGUF + "_" + word + ".weight", h.Name.Folder + "_" + word}
}

func (h HyperConnection) build(b *builder, x value) value {
	b.need(backend.OpHyperConnections)
	n := b.model.Streams
	logits, kinds, mixing := n, 1, backend.Rows{N: b.model.StepTokens()}
	if len(h.Body) > 0 {
		logits, kinds, mixing = (2+n)*n, 3, b.scratch("mixing", n*(n+1))
	}
	op := &backend.HyperConnection{
		Streams: n, NormEpsilon: h.NormEpsilon, Rounds: h.Rounds, Epsilon: h.Epsilon,
		Weights: b.matrix(b.tensor(h.part("fn"), logits, x.Width), Whole, all(logits), all(x.Width)),
		Biases:  b.vector(h.part("base"), logits, all(logits)...), Scales: b.vector(h.part("scale"), kinds, all(kinds)...),
	}
	sum := value{Rows: b.result()}
	b.step(func(l *lane) { l.hyper().Collapse(op, l.of(sum.Rows), l.of(mixing), l.of(x.Rows)) })
	if len(h.Body) == 0 {
		return sum
	}
	result := b.complete(b.holding(h.Body, sum, mixing))
	b.step(func(l *lane) { l.hyper().Expand(l.of(x.Rows), l.of(result), l.of(mixing)) })
	return x
}

func (l *lane) hyper() backend.HyperConnected { return l.Device.(backend.HyperConnected) }
