package checkpoint

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/interval"
)

// ReadRows fills buf with rows from first on, rowBytes apart and padded with zeros.
// Of each it takes some runs of columns, in whole blocks.
func (t Tensor) ReadRows(buf []byte, rowBytes, first int, columns []interval.Range) error {
	stored := int64(t.Type.RowBytes(t.Cols))
	at := int64(first) * stored
	if len(columns) == 1 && columns[0].Len() == t.Cols && stored == int64(rowBytes) {
		_, err := t.Data.ReadAt(buf, at)
		return err
	}
	for row := range slices.Chunk(buf, rowBytes) {
		for _, run := range columns {
			n := t.Type.RowBytes(run.Len())
			if _, err := t.Data.ReadAt(row[:n], at+int64(t.Type.RowBytes(run.Lo))); err != nil {
				return err
			}
			row = row[n:]
		}
		clear(row)
		at += stored
	}
	return nil
}

// Floats decodes all of a tensor.
func (t Tensor) Floats() ([]float32, error) {
	stored, values := make([]byte, t.Rows*t.Type.RowBytes(t.Cols)), make([]float32, t.Rows*t.Cols)
	if _, err := t.Data.ReadAt(stored, 0); err != nil {
		return nil, fmt.Errorf("reading tensor %s: %w", t.Name, err)
	}
	dtype.Decode(t.Type, values, stored)
	for i := range values {
		values[i] *= cmp.Or(t.Scale, 1)
	}
	return values, nil
}
