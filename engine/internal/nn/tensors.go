package nn

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/interval"
)

// ranges are rows or columns, in the order in which a block wants them.
type ranges []interval.Range

func all(n int) ranges { return ranges{{Hi: n}} }

// with appends a range.
func (rs ranges) with(r interval.Range) ranges {
	switch last := len(rs) - 1; {
	case r.Len() == 0:
	case last >= 0 && rs[last].Hi == r.Lo:
		rs[last].Hi = r.Hi
	default:
		rs = append(rs, r)
	}
	return rs
}

func (rs ranges) count() (n int) {
	for _, r := range rs {
		n += r.Len()
	}
	return n
}

// cover returns the whole blocks that the ranges touch, in rising order.
func (rs ranges) cover(block int) (covered ranges) {
	end := 0
	for _, r := range slices.SortedFunc(slices.Values(rs), func(a, b interval.Range) int { return a.Lo - b.Lo }) {
		if r = r.Units(block).Times(block); r.Hi > end {
			covered, end = covered.with(interval.Range{Lo: max(r.Lo, end), Hi: r.Hi}), r.Hi
		}
	}
	return covered
}

// index returns how many numbers come before one that the ranges hold.
func (rs ranges) index(i int) (at int) {
	for _, r := range rs {
		if r.Lo <= i && i < r.Hi {
			return at + i - r.Lo
		}
		at += r.Len()
	}
	return 0
}

// tensor finds a tensor of the layer being built, or outside the layers.
func (b *builder) tensor(n Name, rows, cols int) checkpoint.Tensor {
	if b.layer != outsideLayers {
		n = n.InLayer(b.layer)
	}
	return b.modelTensor(n, rows, cols)
}

func (b *builder) modelTensor(n Name, rows, cols int) checkpoint.Tensor {
	t := checkpoint.Tensor{Rows: rows, Cols: cols}
	if b.err == nil {
		t, b.err = b.source(n, rows, cols)
	}
	return t
}

// rows loads some outputs of a matrix that reads the model's width.
func (b *builder) rows(n Name, total int, e Extent, rows ...interval.Range) backend.Matrix {
	return b.matrix(b.tensor(n, total, b.model.Width), e, rows, all(b.model.Width))
}

func (b *builder) matrix(t checkpoint.Tensor, e Extent, rows, cols ranges) (m backend.Matrix) {
	b.list(t, rows, cols, b.paging.inExpert)
	if t.Scale != 0 {
		b.need(backend.OpElementwise)
	}
	weights := rows.count() * cols.count()
	if b.sizes != nil {
		b.charge(e, Cost{Bytes: float64(b.sizes.MatrixBytes(t.Type, rows.count(), cols.count())), Weights: float64(weights)})
	}
	if s := &b.shape; !slices.Contains(s.Needs.Types, t.Type) {
		s.Needs.Types = append(s.Needs.Types, t.Type)
	}
	if b.layer != outsideLayers {
		b.weighed[t.Type] += weights
		if b.weighed[t.Type] > b.weighed[b.shape.MainType] {
			b.shape.MainType = t.Type
		}
	}
	if b.loads() {
		m, b.err = b.loadMatrix(selection(t, rows, cols))
	}
	if b.loads() {
		b.decoder.WeightBytes += int64(m.Bytes())
	}
	return m
}

func (b *builder) list(t checkpoint.Tensor, rows, cols ranges, paged bool) {
	for _, r := range rows.cover(1) {
		for _, c := range cols {
			b.parts = append(b.parts, checkpoint.Part{Tensor: t.Name, Rows: r, Cols: c, Paged: paged})
		}
	}
}

// selection returns some rows and columns of a tensor as one matrix.
func selection(t checkpoint.Tensor, rows, cols ranges) backend.Weights {
	read := func(buf []byte, rowBytes, first, n int) error {
		for _, r := range rows {
			some := min(n, r.Len()-first)
			if some > 0 {
				if err := t.ReadRows(buf[:some*rowBytes], rowBytes, r.Lo+first, cols); err != nil {
					return err
				}
				buf, n = buf[some*rowBytes:], n-some
			}
			first = max(0, first-r.Len())
		}
		clear(buf)
		return nil
	}
	return backend.Weights{Name: t.Name, Type: t.Type, Rows: rows.count(), Cols: cols.count(), Scale: t.Scale, Read: read}
}

// floats reads all of a small tensor. It returns nil unless the builder loads.
func (b *builder) floats(t checkpoint.Tensor) (values []float32) {
	b.list(t, all(t.Rows), all(t.Cols), false)
	if b.layer != outsideLayers {
		b.charge(Whole, Cost{Bytes: float64(4 * t.Rows * t.Cols)})
	}
	if b.loads() {
		values, b.err = t.Floats()
	}
	return values
}

// place puts a vector where the device can read it.
func (b *builder) place(values []float32) (v backend.Vector) {
	if b.loads() {
		v, b.err = b.device.LoadVector(b.ctx, values)
	}
	return v
}

// vector loads some elements of a tensor of one row.
func (b *builder) vector(n Name, total int, wanted ...interval.Range) backend.Vector {
	return b.place(pick(b.floats(b.tensor(n, 1, total)), wanted))
}

func pick(values []float32, wanted ranges) (picked []float32) {
	if values == nil {
		return nil
	}
	for _, r := range wanted {
		picked = append(picked, values[r.Lo:r.Hi]...)
	}
	return picked
}
