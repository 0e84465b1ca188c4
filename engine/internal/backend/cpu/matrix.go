package cpu

import (
	"context"
	"fmt"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/kernel"
	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
)

// A Matrix is weights packed into panels.
type Matrix struct {
	kernel.Multiplier
	data           []byte
	panels, blocks int
	scale          float32 // or 0
}

func (m *Matrix) panelBytes() int { return m.blocks * m.BlockBytes() }

func (m *Matrix) panel(i int) []byte { return m.data[i*m.panelBytes():][:m.panelBytes()] }

// Bytes returns the memory that the matrix takes.
func (m *Matrix) Bytes() int { return len(m.data) }

// MatrixBytes implements [backend.Sizes].
func (Sizes) MatrixBytes(t dtype.Type, rows, cols int) int {
	format := panel.Of(t)
	return panel.Count(rows) * format.Blocks(cols) * format.BlockBytes()
}

// newMatrix returns one with no data.
func (d *Device) newMatrix(t backend.Weights) (*Matrix, error) {
	format := panel.Of(t.Type)
	if format == nil {
		return nil, fmt.Errorf("tensor %s is of type %s, which has no CPU kernel; use another quantisation", t.Name, t.Type)
	}
	return &Matrix{Multiplier: d.kernels.Multiplier(format), panels: panel.Count(t.Rows), blocks: format.Blocks(t.Cols), scale: t.Scale}, nil
}

// LoadMatrix goes a panel at a time, so there is never a second copy of the weights.
func (d *Device) LoadMatrix(ctx context.Context, t backend.Weights) (backend.Matrix, error) {
	m, err := d.newMatrix(t)
	if err != nil {
		return nil, err
	}
	if m.data, err = d.arena.Alloc(m.panels * m.panelBytes()); err != nil || len(m.data) == 0 {
		return m, err
	}
	job := &loadJob{d, m, t, make([]error, d.pool.Threads())}
	d.pool.UseReserve(true)
	d.pool.Run(m.panels, 1, job)
	for _, err := range job.errs {
		if err != nil {
			return nil, fmt.Errorf("reading tensor %s: %w", t.Name, err)
		}
	}
	return m, context.Cause(ctx)
}

type loadJob struct {
	*Device
	m       *Matrix
	weights backend.Weights
	errs    []error // one for each worker
}

func (j *loadJob) Do(worker, lo, hi int) {
	rowBytes := j.m.RowBytes(j.m.blocks)
	buf := offheap.As[byte](j.workspace(worker, panel.Rows*rowBytes/4))
	for p := lo; p < hi && j.errs[worker] == nil; p++ {
		first := p * panel.Rows
		j.errs[worker] = j.weights.Read(buf, rowBytes, first, min(panel.Rows, j.weights.Rows-first))
		j.m.Pack(j.m.panel(p), buf, j.m.blocks)
	}
}
