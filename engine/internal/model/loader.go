package model

import (
	"context"
	"fmt"

	"github.com/goclust/goclust/engine/internal/backend/device"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/interval"
)

// A loader reads parts of tensors. After an error it does nothing, so that an
// architecture can list its weights and check once. Without a device it only
// lists the parts.
type loader struct {
	ctx    context.Context
	file   *checkpoint.Checkpoint
	device device.Device
	parts  []checkpoint.Part
	bytes  int64
	err    error
}

// tensor returns a tensor of which a part is to be read, and whether to go on.
func (l *loader) tensor(name string, rows, cols int, rowPart, colPart interval.Range) (t checkpoint.Tensor, ok bool) {
	if rowPart.Len() > 0 && colPart.Len() > 0 {
		l.parts = append(l.parts, checkpoint.Part{Tensor: name, Rows: rowPart, Cols: colPart})
	}
	if l.err == nil {
		t, l.err = l.file.Tensor(name, rows, cols)
	}
	return t, l.err == nil && l.device != nil
}

func (l *loader) whole(name string, rows, cols int) (checkpoint.Tensor, bool) {
	return l.tensor(name, rows, cols, interval.Range{Hi: rows}, interval.Range{Hi: cols})
}

// rows loads some outputs of a matrix that reads the residual stream.
func (l *loader) rows(name string, total int, part interval.Range) device.Matrix {
	width := l.file.Params.Width
	return l.matrix(name, total, width, part, interval.Range{Hi: width})
}

// columns loads some inputs of a matrix that writes the residual stream.
func (l *loader) columns(name string, total int, part interval.Range) device.Matrix {
	width := l.file.Params.Width
	return l.matrix(name, width, total, interval.Range{Hi: width}, part)
}

func (l *loader) matrix(name string, rows, cols int, rowPart, colPart interval.Range) (m device.Matrix) {
	if t, ok := l.tensor(name, rows, cols, rowPart, colPart); ok {
		if m, l.err = l.device.LoadMatrix(l.ctx, t, rowPart, colPart); l.err == nil {
			l.bytes += int64(m.Bytes())
		}
	}
	return m
}

// vector loads a tensor of one row, or nothing if the architecture lacks it.
func (l *loader) vector(name string, size int) []float32 {
	if !l.file.Has(name) {
		return nil
	}
	v := make([]float32, size)
	if t, ok := l.whole(name, 1, size); ok {
		l.err = newEmbedding(t).row(v, 0)
	}
	return v
}

func (l *loader) norm(name string, size int) []float32 {
	v := l.vector(name, size)
	for i := range v {
		v[i] += l.file.Params.NormBias
	}
	return l.place(v)
}

func (l *loader) bias(name string, total int, part interval.Range) []float32 {
	if v := l.vector(name, total); v != nil {
		return l.place(v[part.Lo:part.Hi])
	}
	return nil
}

// place puts a vector, unless it is nil, where the device can read it.
func (l *loader) place(v []float32) []float32 {
	if v != nil && l.err == nil && l.device != nil {
		v, l.err = l.device.Vector(l.ctx, v)
	}
	return v
}

func (l *loader) embedding(name string) embedding {
	t, ok := l.whole(name, l.file.Params.Vocab, l.file.Params.Width)
	l.parts[len(l.parts)-1].OnDemand = true
	if ok {
		return newEmbedding(t)
	}
	return embedding{}
}

// batch makes room for activations.
func (l *loader) batch(width int) (r device.Rows) {
	if l.err == nil && l.device != nil {
		r, l.err = l.device.NewRows(plan.MaxBatch, width)
	}
	return r
}

// An embedding reads its rows from the file when they are wanted: a token
// needs only one, so the table is not worth any rank's memory.
type embedding struct {
	checkpoint.Tensor
	buf []byte
}

func newEmbedding(t checkpoint.Tensor) embedding {
	return embedding{t, make([]byte, t.Type.RowBytes(t.Cols))}
}

func (e embedding) row(dst []float32, i int32) error {
	if _, err := e.Data.ReadAt(e.buf, int64(i)*int64(len(e.buf))); err != nil {
		return fmt.Errorf("reading tensor %s: %w", e.Name, err)
	}
	dtype.Decode(e.Type, dst, e.buf)
	return nil
}

func (e embedding) lookUp(dst []float32, tokens []int32, scale float32) error {
	for i, id := range tokens {
		row := dst[i*e.Cols:][:e.Cols]
		if err := e.row(row, id); err != nil {
			return err
		}
		for j := range row {
			row[j] *= scale
		}
	}
	return nil
}
