package gpu

import (
	"context"
	"fmt"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/internal/cuda/kernel"
)

// unit is the number of weights that one thread takes at a time.
const unit = 32

// planes is the bytes that 8 units take in each plane of weights.cu.
type planes struct{ low, high, factors, halves int }

var layouts = map[dtype.Type]planes{
	dtype.F32: {low: 1024}, dtype.F16: {low: 512}, dtype.BF16: {low: 512},
	dtype.Q4_0: {128, 0, 0, 16}, dtype.Q4_1: {128, 0, 0, 32}, dtype.Q5_0: {128, 32, 0, 16}, dtype.Q5_1: {128, 32, 0, 32},
	dtype.Q8_0: {256, 0, 0, 16}, dtype.IQ4_NL: {128, 0, 0, 16}, dtype.IQ4_XS: {128, 0, 16, 4},
	dtype.Q2_K: {64, 0, 16, 4}, dtype.Q3_K: {64, 32, 16, 4}, dtype.Q4_K: {128, 0, 16, 4}, dtype.Q5_K: {128, 32, 16, 4}, dtype.Q6_K: {128, 64, 16, 4},
}

type matrix struct {
	matrixArg
	bytes int
}

func (m *matrix) Bytes() int { return m.bytes }

func (m *matrixArg) quantised() bool { return dtype.Type(m.typ).BlockSize() > 1 }

// MatrixBytes implements [backend.Sizes].
func (*card) MatrixBytes(t dtype.Type, rows, cols int) int {
	layout := layouts[t]
	return ceilDiv(rows*ceilDiv(cols, unit), 8) * (layout.low + layout.high + layout.factors + layout.halves)
}

// newMatrix returns zeros.
func (p *processor) newMatrix(t dtype.Type, rows, cols int) *matrix {
	m := &matrix{matrixArg: matrixArg{rows: int32(rows), units: int32(ceilDiv(cols, unit)), typ: int32(t)}}
	layout, eighths := layouts[t], ceilDiv(rows*int(m.units), 8)
	m.bytes = p.MatrixBytes(t, rows, cols)
	m.low = p.alloc(m.bytes)
	m.high = m.low + address(eighths*layout.low)
	m.factors = m.high + address(eighths*layout.high)
	m.halves = m.factors + address(eighths*layout.factors)
	return m
}

// LoadMatrix sends the file's own bytes, a piece at a time, and the GPU packs them.
func (p *processor) LoadMatrix(ctx context.Context, t backend.Weights) (backend.Matrix, error) {
	const pieceBytes, threads = 8 << 20, 128
	if _, ok := layouts[t.Type]; !ok {
		return nil, fmt.Errorf("tensor %s is of type %s, which has no GPU kernel; use another quantisation", t.Name, t.Type)
	}
	m := p.newMatrix(t.Type, t.Rows, t.Cols)
	rowBytes := t.Type.RowBytes(int(m.units) * unit)
	most := max(1, pieceBytes/max(rowBytes, 1))
	if size := min(most, t.Rows) * rowBytes; len(p.piece) < size {
		p.piece = make([]byte, size)
	}
	for first := 0; first < t.Rows && rowBytes > 0 && p.err == nil; first += most {
		n := min(most, t.Rows-first)
		piece := p.piece[:n*rowBytes]
		if err := t.Read(piece, rowBytes, first, n); err != nil {
			return nil, fmt.Errorf("reading tensor %s: %w", t.Name, err)
		}
		if !m.quantised() {
			p.send(ctx, m.low+address(first*rowBytes), piece)
			continue
		}
		_ = p.Finish(ctx) // with the last piece, which was packed while this one was read
		at, units := p.room(&p.upload, len(piece)), int(m.units)
		p.send(ctx, at, piece)
		p.queue("pack", kernel.Dim{X: ceilDiv(n*units, threads)}, threads,
			packArg{m: m.matrixArg, blocks: at, first: uint32(first * units), count: uint32(n * units), blockBytes: int32(t.Type.BlockBytes())})
		p.flush(ctx)
	}
	if p.err != nil {
		return nil, p.err
	}
	return m, context.Cause(ctx)
}
