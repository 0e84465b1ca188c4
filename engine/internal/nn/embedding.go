package nn

import (
	"cmp"
	"fmt"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/interval"
)

// A table reads its rows from the file when they are wanted: a token needs only
// one, so it is not worth any rank's memory.
type table struct {
	checkpoint.Tensor
	scale  float32
	stored []byte
	row    []float32
}

func (b *builder) table(n Name, width int, scale float32) *table {
	t := &table{Tensor: b.modelTensor(n, b.model.Vocab, width), scale: scale}
	b.parts = append(b.parts, checkpoint.Part{Tensor: t.Name, Rows: interval.Range{Hi: t.Rows}, Cols: interval.Range{Hi: t.Cols}, OnDemand: true})
	t.scale *= cmp.Or(t.Scale, 1)
	if b.loads() {
		t.stored, t.row = make([]byte, t.Type.RowBytes(width)), make([]float32, width)
	}
	return t
}

// lookUp returns a token's row, until the next call.
func (t *table) lookUp(id int32) ([]float32, error) {
	if _, err := t.Data.ReadAt(t.stored, int64(id)*int64(len(t.stored))); err != nil {
		return nil, fmt.Errorf("reading tensor %s: %w", t.Name, err)
	}
	dtype.Decode(t.Type, t.row, t.stored)
	for i := range t.row {
		t.row[i] *= t.scale
	}
	return t.row, nil
}

// The input of a step lies in planes, each with a vector for every token. The first is
// the residual. A layout has the floats for each token that come before each of the others.
type layout struct {
	// The embedding again, for a LayerEmbedding or a head with its own cache. Otherwise 0.
	embedding int
	layers    int // a plane for each, of a LayerEmbedding
	images    int // see [Images]
	nGrams    int
	tokens    int // their ids
	end       int
}

func (m *Model) layout() (l layout) {
	add := func(width int) int {
		l.end += width
		return l.end - width
	}
	add(m.residualWidth())
	if m.LayerEmbedding.Size > 0 || m.Head != nil && !m.Head.Frozen {
		l.embedding = add(m.Width)
	}
	l.layers = add(len(m.Layers) * m.LayerEmbedding.Size)
	l.nGrams = add(m.NGrams.width())
	if m.RoutesByToken {
		l.tokens = add(1)
	}
	l.images = add(m.Images.planeWidth())
	return l
}

// InputWidth returns the floats that a step takes for each token.
func (m *Model) InputWidth() int { return m.layout().end }

// A plane is rows that a step fills from its input.
type plane struct {
	rows   backend.Rows
	offset int // floats for each token in the planes before
}

// Text is what the input of a step is made from.
type Text struct {
	Tokens    []int32
	Inlays    []Inlay
	Preceding []Preceding // for each feed
}

// Embed sets the input of a step. It is for the share that embeds.
func (d *Decoder) Embed(input []float32, tokens []int32) error {
	n, size, at := len(tokens), d.model.LayerEmbedding.Size, d.model.layout()
	clear(d.model.imagePlane(input, n))
	for i, id := range tokens {
		row, err := d.tables[0].lookUp(id)
		if err != nil {
			return err
		}
		d.model.setEmbedding(input, n, i, row)
		if at.tokens > 0 {
			d.model.tokenPlane(input, n)[i] = float32(id)
		}
		if size == 0 {
			continue
		}
		if row, err = d.tables[1].lookUp(id); err != nil {
			return err
		}
		for layer := range d.model.Layers {
			copy(input[n*at.layers+(layer*n+i)*size:], row[layer*size:][:size])
		}
	}
	return nil
}

// setEmbedding sets that of token i of n, in every plane that has it.
func (m *Model) setEmbedding(input []float32, n, i int, embedding []float32) {
	streams := max(1, m.Streams)
	for s := range streams {
		copy(input[(i*streams+s)*m.Width:], embedding)
	}
	if at := m.layout().embedding; at > 0 {
		copy(input[n*at+i*m.Width:], embedding)
	}
}

// carry returns rows that are filled from a plane, and kept through all the layers.
func (b *builder) carry(width, offset int) backend.Rows {
	d, rows := b.decoder, b.newRows(width)
	d.planes, d.carried = append(d.planes, plane{rows, offset}), append(d.carried, rows)
	b.shape.Work += width
	return rows
}
