package nn

import (
	"context"
	"fmt"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/interval"
)

// An outlet is the matrix that turns a block's units into a vector of the model's width.
//
// Usually a share has the columns of its own units, and the shares' results are summed.
// A share that is ByRows has some rows instead. The shares then gather the matrix's input
// and its result, and each number is computed just as a single share would compute it.
type outlet struct {
	weights backend.Matrix
	columns ranges // that a row of this share's units has, in their order
	total   int
	width   int     // of its result
	pieces  *Pieces // of the input, by rows
}

// Pieces say which columns of some rows each share has.
type Pieces struct {
	Columns [][]interval.Range // by share, in the order in which it has them
	// Reader is the type of the only matrices that read the rows, or else F32. The rounding
	// that those do anyway may be done before the rows travel.
	Reader dtype.Type
}

func (b *builder) pieces(reader dtype.Type, of func(Share) ranges) *Pieces {
	p := &Pieces{Reader: reader}
	for _, s := range b.team {
		p.Columns = append(p.Columns, of(s))
	}
	return p
}

// outlet loads a share's part of one. inputs returns the columns that some units of the
// latest axis have.
func (b *builder) outlet(n Name, total int, inputs func(units interval.Range) ranges) outlet {
	return b.outletTo(b.model.Width, n, total, inputs)
}

// outletTo is outlet for a result of any width.
func (b *builder) outletTo(width int, n Name, total int, inputs func(units interval.Range) ranges) outlet {
	t, axis := b.tensor(n, width, total), &b.shape.Axes[b.axis]
	axis.Block = max(axis.Block, t.Type.BlockSize())
	own := func(s Share) ranges { return inputs(s.portionOf(axis.Axis).Units) }
	if b.share.ByRows {
		return outlet{b.matrix(t, ByColumns, ranges{b.results(b.share, width)}, all(total)), own(b.share), total, width, b.pieces(t.Type, own)}
	}
	columns := own(b.share).cover(t.Type.BlockSize())
	return outlet{b.matrix(t, ByColumns, all(width), columns), columns, total, width, nil}
}

func (o outlet) project(b *builder, units backend.Rows) value {
	if o.pieces != nil {
		units = o.gather(b, units)
	}
	return o.multiply(b, units)
}

func (o outlet) gather(b *builder, units backend.Rows) backend.Rows {
	return b.complete(value{Rows: units, partial: true, pieces: o.pieces, whole: b.scratch("all units", o.total)})
}

func (o outlet) multiply(b *builder, units backend.Rows) value {
	result := b.partialResultOf(o.width)
	b.project(units, backend.Product{Dst: result.Rows, Weights: o.weights})
	return result
}

// partialResultOf returns where an outlet puts this share's part.
func (b *builder) partialResultOf(width int) value {
	if !b.share.ByRows {
		return value{Rows: b.resultOf(width), partial: true}
	}
	return value{
		Rows: b.scratch(fmt.Sprint("part of ", width, " in branch ", b.depth), b.results(b.share, width).Len()), partial: true,
		pieces: b.pieces(dtype.F32, func(s Share) ranges { return ranges{b.results(s, width)} }), whole: b.resultOf(width),
	}
}

// resultOf is result for a block of any width.
func (b *builder) resultOf(width int) backend.Rows {
	return b.scratch(fmt.Sprint("branch ", b.depth), width)
}

// results returns the part of a width that matches a share's Results.
func (b *builder) results(s Share, width int) interval.Range {
	return interval.Range{Lo: s.Results.Lo * width / b.model.Width, Hi: s.Results.Hi * width / b.model.Width}
}

// join is project's gathering, for the midst of an operation.
func (o outlet) join(b *builder) func(context.Context, backend.Rows) backend.Rows {
	d, room := b.decoder, b.scratch("all units of experts", o.total) // both lanes use its first rows
	return func(ctx context.Context, units backend.Rows) backend.Rows {
		whole := room.First(units.N)
		if d.failure == nil {
			d.failure = d.Reducer.Gather(ctx, whole, units, o.pieces, false)
		}
		return whole
	}
}
