package checkpoint

import (
	"cmp"
	"encoding/binary"
	"io"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
)

// DivideHeads replaces a tensor, if it is there, that has two matrices of so many columns for
// each head. One piece gets the first of each, transposed, and the other the second.
//
// Blocks cannot be transposed. Those of integers are rounded again, to Q8_0, and FP8 becomes F16.
func (c *Checkpoint) DivideHeads(name string, heads, cols int, first, second Piece) error {
	if _, ok := c.unclaimed[name]; !ok {
		return nil
	}
	t, err := c.Take(name, heads*(first.Rows+second.Rows), cols)
	if err != nil {
		return err
	}
	rowBytes := int64(t.Type.RowBytes(cols))
	firstBytes, secondBytes := int64(first.Rows)*rowBytes, int64(second.Rows)*rowBytes
	firsts := modelfile.Strided(t.Data, 0, firstBytes, firstBytes+secondBytes)
	seconds := modelfile.Strided(t.Data, firstBytes, secondBytes, firstBytes+secondBytes)
	if c.stripes == nil {
		c.stripes = &stripes{}
	}
	turned := Tensor{Type: t.Type, Rows: heads * cols, Cols: first.Rows}
	view := &transposed{stripes: c.stripes, from: firsts, rows: cols, cols: first.Rows}
	if t.Type.BlockSize() > 1 {
		turned.Type, view.from = dtype.F16, halves{firsts, t.Type}
	}
	view.size = turned.Type.BlockBytes()
	turned.Data = io.NewSectionReader(view, 0, int64(turned.Rows)*int64(turned.Type.RowBytes(turned.Cols)))
	if to := dtype.Q8_0; t.Type.BlockSize() > 1 && t.Type != dtype.FP8 && turned.Cols%to.BlockSize() == 0 {
		turned.Type, turned.Data = to, io.NewSectionReader(quantiser{turned, to}, 0, int64(turned.Rows)*int64(to.RowBytes(turned.Cols)))
	}
	return cmp.Or(
		c.offer(first.Name, stored{turned.Type, []int{turned.Rows, turned.Cols}, turned.Data}),
		c.offer(second.Name, stored{t.Type, []int{heads * second.Rows, cols}, io.NewSectionReader(seconds, 0, int64(heads)*secondBytes)}),
	)
}

// halves reads blocks as F16, in whole weights.
type halves struct {
	from   io.ReaderAt
	stored dtype.Type
}

func (h halves) ReadAt(p []byte, offset int64) (n int, err error) {
	buf := spareBuffers.Get().(*quantiseBuffers)
	defer spareBuffers.Put(buf)
	for size := h.stored.BlockSize(); n < len(p); {
		first := (offset + int64(n)) / 2
		block, skip := first/int64(size), int(first%int64(size))
		weights := buf.weights[:min(chunkWeights, (skip+(len(p)-n)/2+size-1)/size*size)]
		blocks := buf.stored[:h.stored.RowBytes(len(weights))]
		if _, err := h.from.ReadAt(blocks, block*int64(h.stored.BlockBytes())); err != nil {
			return n, err
		}
		dtype.Decode(h.stored, weights, blocks)
		for _, w := range weights[skip:min(len(weights), skip+(len(p)-n)/2)] {
			binary.LittleEndian.PutUint16(p[n:], dtype.FloatToHalf(w))
			n += 2
		}
	}
	return n, nil
}
