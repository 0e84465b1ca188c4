package nn

import (
	"math"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

// An image comes as vectors that take the place of some tokens' embeddings. What else a
// model must know of those tokens travels in a plane of a step's input, where zeros
// mean plain text. So no rank keeps anything of an image but its keys and values.

// Images is how a model's layers treat them. A model does one of these at most.
type Images struct {
	// RowPairs and ColumnPairs of a head turn by a token's row and column in its image, as
	// in interleaved M-RoPE. An image then takes only as many positions as its longer side.
	RowPairs, ColumnPairs int
	// MostMutual, unless 0, is the most tokens of an image that may all see each other.
	// They must be in one step.
	MostMutual int
}

// The floats that a token has in the plane.
const (
	// What is added to its position, for the pairs of each kind.
	plainShift, rowShift, columnShift, shifts = 0, 1, 2, 3
	// How many later tokens it sees, in layers with a window and in the others.
	aheadInWindow, aheadInFull, aheads = 0, 1, 2
)

func (i Images) planeWidth() int {
	switch {
	case i.MostMutual > 0:
		return aheads
	case i.RowPairs+i.ColumnPairs > 0:
		return shifts
	}
	return 0
}

// StepTokens returns the most tokens in one step.
func (m *Model) StepTokens() int { return max(backend.MaxBatch, m.Images.MostMutual) }

// Mutual says in which layers the tokens of an image see its later ones too.
type Mutual int

// The choices.
const (
	Causal Mutual = iota
	MutualInWindows
	MutualEverywhere
)

// An Inlay is consecutive tokens of a step that are part of an image, or follow one.
type Inlay struct {
	Row, Count int
	// Lag is the tokens of the earlier images, less their longer sides.
	Lag int

	// The rest is for those of an image, which has Total tokens in rows of Columns.
	Vectors               []float32
	First, Total, Columns int
	Mutual                Mutual
}

// imagePlane returns its part of the input of n tokens.
func (m *Model) imagePlane(input []float32, n int) []float32 {
	width := m.Images.planeWidth()
	if width == 0 {
		return nil
	}
	return input[n*m.layout().images:][:n*width]
}

// Inlay amends what Embed has made of n tokens.
func (d *Decoder) Inlay(input []float32, n int, inlays []Inlay) {
	m := d.model
	plane, width := m.imagePlane(input, n), m.Images.planeWidth()
	for _, in := range inlays {
		for i := range in.Count {
			row := in.Row + i
			if in.Vectors != nil {
				m.setEmbedding(input, n, row, in.Vectors[i*m.Width:][:m.Width])
			}
			in.describe(plane[row*width:][:width], in.First+i)
		}
	}
}

func (in *Inlay) describe(floats []float32, token int) {
	switch {
	case len(floats) == shifts && in.Vectors == nil:
		floats[plainShift], floats[rowShift], floats[columnShift] = float32(-in.Lag), float32(-in.Lag), float32(-in.Lag)
	case len(floats) == shifts:
		start := -in.Lag - token
		floats[plainShift], floats[rowShift], floats[columnShift] = float32(start), float32(start+token/in.Columns), float32(start+token%in.Columns)
	case len(floats) == aheads && in.Mutual != Causal:
		floats[aheadInWindow] = float32(in.Total - 1 - token)
		if in.Mutual == MutualEverywhere {
			floats[aheadInFull] = floats[aheadInWindow]
		}
	}
}

// seek sets the angles of a step's tokens.
func (m *Model) seek(rotations []*backend.Rotation, positions []int, input []float32) {
	plane := m.imagePlane(input, len(positions))
	for _, r := range rotations {
		r.Seek(positions)
		for token := 0; m.Images.planeWidth() == shifts && token < len(positions); token++ {
			if by := [shifts]float32(plane[token*shifts:]); by != [shifts]float32{} {
				m.Images.turn(r, token, positions[token], by)
			}
		}
	}
}

func (i Images) turn(r *backend.Rotation, token, position int, by [shifts]float32) {
	counts := [shifts]int{rowShift: i.RowPairs, columnShift: i.ColumnPairs}
	for pair, freq := range r.Freqs {
		kind := pair % shifts
		if pair/shifts >= counts[kind] {
			kind = plainShift
		}
		sin, cos := math.Sincos(float64(position+int(by[kind])) * freq)
		r.Cos[token*len(r.Freqs)+pair], r.Sin[token*len(r.Freqs)+pair] = float32(cos*r.Magnitude), float32(sin*r.Magnitude)
	}
}

// lookingAhead returns the plane of a step in which some token sees later ones, or else nil.
func (m *Model) lookingAhead(input []float32, segments []Segment) []float32 {
	if m.Images.MostMutual == 0 {
		return nil
	}
	n := 0
	for _, s := range segments {
		n += s.Count
	}
	plane := m.imagePlane(input, n)
	for _, ahead := range plane {
		if ahead != 0 {
			return plane
		}
	}
	return nil
}

// attend lets a span's tokens attend. One that sees later tokens does so as if it stood in
// the place of the last of them, which every device can compute.
func (l *lane) attend(op *backend.Attention, kind state.Kind, s *span, dst, q backend.Rows) {
	which, window, done := aheadInFull, op.Window, 0
	if window > 0 {
		which = aheadInWindow
	}
	some := func(first, n, ahead int) {
		pages := s.pages(kind)
		pages.Position, pages.Row = pages.Position+first+ahead, pages.Row+first
		if window > 0 {
			op.Window = window + ahead
		}
		if n > 0 {
			l.Attend(op, pages, dst.Slice(s.row+first, n), q.Slice(s.row+first, n))
		}
	}
	for i := 0; l.ahead != nil && i < s.Count; i++ {
		if ahead := int(l.ahead[(s.inBatch+i)*aheads+which]); ahead > 0 {
			some(done, i-done, 0)
			some(i, 1, ahead)
			done = i + 1
		}
	}
	some(done, s.Count-done, 0)
}
