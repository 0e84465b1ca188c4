package nn

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
)

// residualWidth returns the floats of all the streams.
func (m *Model) residualWidth() int { return max(1, m.Streams) * m.Width }

// A wrapper is a block that adds to the residual what some others make of it.
type wrapper interface{ body() Chain }

func (r Residual) body() Chain { return Chain(r) }

// holding builds a block while some rows wait for its result, and so must follow their tokens at a cut.
func (b *builder) holding(block Block, in value, waiting ...backend.Rows) value {
	before := b.waiting
	b.waiting = slices.Concat(before, waiting)
	defer func() { b.waiting = before }()
	return block.build(b, in)
}

// last builds what comes between the layers and the output matrix: merge if it is set, or else norm.
func (b *builder) last(merge Block, norm Norm, x value) backend.Rows {
	if merge == nil {
		return norm.build(b, x).Rows
	}
	b.merging = true
	defer func() { b.merging = false }()
	return merge.build(b, x).Rows
}

// normStreams normalises each stream, with weights of its own.
func (b *builder) normStreams(n Norm, dst, x backend.Rows) {
	weights, width := n.load(b, x.Width), b.model.Width
	b.step(func(l *lane) { l.streams().NormStreams(l.of(dst), l.of(x), weights, width, n.Epsilon) })
}

func (l *lane) streams() backend.Streams { return l.Device.(backend.Streams) }
