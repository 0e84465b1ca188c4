package nn

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
)

// tokenPlane returns the ids of the n tokens of a step, or none if the model does not route by them.
// They are below 2²⁴, so floats hold them exactly.
func (m *Model) tokenPlane(input []float32, n int) []float32 {
	if !m.RoutesByToken {
		return nil
	}
	return input[n*m.layout().tokens:][:n]
}

// routeByToken gives a mixture its table, and adds the step that tells it a lane's tokens.
func (e Experts) routeByToken(b *builder, m *backend.Mixture) {
	t, d := b.tensor(e.ByToken, b.model.Vocab, e.Active), b.decoder
	m.ByToken = b.floats(t)
	isExpert := func(x float32) bool { return x >= 0 && x < float32(e.Count) && x == float32(int(x)) }
	if i := slices.IndexFunc(m.ByToken, func(x float32) bool { return !isExpert(x) }); i >= 0 && b.err == nil {
		b.err = checkpoint.Damaged("tensor %s names expert %g of %d", t.Name, m.ByToken[i], e.Count)
	}
	b.step(func(l *lane) {
		m.Tokens = m.Tokens[:0]
		for _, s := range l.spans {
			m.Tokens = append(m.Tokens, d.tokens[s.inBatch:][:s.Count]...)
		}
	})
}
