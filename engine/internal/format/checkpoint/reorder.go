package checkpoint

import (
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

// Transpose makes a stack of matrices, if it is there, read as that of their transposes,
// which have so many rows and columns. MXFP4 is left alone: its quantiser has turned it.
func (c *Checkpoint) Transpose(name string, count, rows, cols int) error {
	s, ok := c.unclaimed[name]
	if !ok || s.encoding == dtype.MXFP4 {
		return nil
	}
	if s.encoding.BlockSize() > 1 {
		return fmt.Errorf("tensor %.80q is stored by columns as %v, which is not supported; use a BF16 or MXFP4 model, or a GGUF file", name, s.encoding)
	}
	t, err := c.Take(name, count, cols, rows)
	if err != nil {
		return err
	}
	if c.stripes == nil {
		c.stripes = &stripes{}
	}
	view := &transposed{stripes: c.stripes, from: t.Data, size: t.Type.BlockBytes(), rows: rows, cols: cols}
	s.shape, s.data = []int{count, rows, cols}, io.NewSectionReader(view, 0, t.Data.Size())
	return c.offer(name, s)
}

// Deinterleave makes each of a stack of matrices, if it is there, read as its even rows and
// then its odd ones. There are so many of either.
func (c *Checkpoint) Deinterleave(name string, count, rows, cols int) error {
	s, ok := c.unclaimed[name]
	if !ok {
		return nil
	}
	t, err := c.Take(name, count, 2*rows, cols)
	if err != nil {
		return err
	}
	s.data = io.NewSectionReader(deinterleaved{t.Data, int64(rows), int64(t.Type.RowBytes(cols))}, 0, t.Data.Size())
	return c.offer(name, s)
}

// The views rely on a SectionReader to keep them within the tensor.

type deinterleaved struct {
	from           io.ReaderAt
	rows, rowBytes int64
}

var spareRows = sync.Pool{New: func() any { return new([1 << 17]byte) }}

func (d deinterleaved) ReadAt(p []byte, offset int64) (n int, err error) {
	buf := spareRows.Get().(*[1 << 17]byte)
	defer spareRows.Put(buf)
	for n < len(p) {
		row, skip := (offset+int64(n))/d.rowBytes, (offset+int64(n))%d.rowBytes
		half, within := row/d.rows, row%d.rows
		source := half/2*2*d.rows + 2*within + half%2
		// One read takes many rows, and those between them.
		whole := min(int64(len(p)-n)/d.rowBytes, d.rows-within, int64(len(buf))/(2*d.rowBytes))
		if skip > 0 || whole < 2 {
			part := p[n:][:min(int64(len(p)-n), d.rowBytes-skip)]
			if _, err := d.from.ReadAt(part, source*d.rowBytes+skip); err != nil {
				return n, err
			}
			n += len(part)
			continue
		}
		if _, err := d.from.ReadAt(buf[:(2*whole-1)*d.rowBytes], source*d.rowBytes); err != nil {
			return n, err
		}
		for i := range whole {
			n += copy(p[n:], buf[2*i*d.rowBytes:][:d.rowBytes])
		}
	}
	return n, nil
}

type transposed struct {
	*stripes
	from             io.ReaderAt
	size, rows, cols int // the first in bytes, of a weight
}

// A row takes a read for each weight, so many rows are read together and kept a while.
const stripeBytes, keptStripes = 2 << 20, 16

type stripe struct {
	of     *transposed
	offset int64
	read   func() ([]byte, error)
}

// stripes are the latest of all a checkpoint's tensors.
type stripes struct {
	mu   sync.Mutex
	kept []stripe
}

func (t *transposed) ReadAt(p []byte, offset int64) (n int, err error) {
	rowBytes := int64(t.cols * t.size)
	height := max(1, stripeBytes/rowBytes)
	for n < len(p) {
		at := offset + int64(n)
		matrix, first := at/rowBytes/int64(t.rows), at/rowBytes%int64(t.rows)/height*height
		s := t.stripeAt((matrix*int64(t.rows)+first)*rowBytes, matrix, first, int(min(height, int64(t.rows)-first)))
		data, err := s.read()
		if err != nil {
			t.forget()
			return n, err
		}
		n += copy(p[n:], data[at-s.offset:])
	}
	return n, nil
}

func (s *stripes) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept = nil
}

func (t *transposed) stripeAt(offset, matrix, first int64, height int) stripe {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.IndexFunc(t.kept, func(s stripe) bool { return s.of == t && s.offset == offset }); i >= 0 {
		return t.kept[i]
	}
	s := stripe{t, offset, sync.OnceValues(func() ([]byte, error) { return t.gather(matrix, first, height) })}
	t.kept = slices.Insert(t.kept[:min(len(t.kept), keptStripes-1)], 0, s)
	return s
}

// gather returns some rows of one matrix.
func (t *transposed) gather(matrix, first int64, height int) ([]byte, error) {
	rows, column := make([]byte, height*t.cols*t.size), make([]byte, height*t.size)
	for col := range t.cols {
		if _, err := t.from.ReadAt(column, ((matrix*int64(t.cols)+int64(col))*int64(t.rows)+first)*int64(t.size)); err != nil {
			return nil, err
		}
		for from, to := 0, col*t.size; from < len(column); from, to = from+t.size, to+t.cols*t.size {
			for i := 0; i < t.size; i += 2 {
				*(*[2]byte)(rows[to+i:]) = [2]byte(column[from+i:])
			}
		}
	}
	return rows, nil
}
