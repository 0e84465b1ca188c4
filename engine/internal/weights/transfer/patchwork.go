package transfer

import (
	"fmt"
	"io"
	"slices"

	"github.com/goclust/goclust/engine/internal/weights/store"
)

// A piece is a range whose bytes are known to be the model's. It is in a file of
// the cache, or has content of its own, or else is in the local copy.
type piece struct {
	store.Range
	file    string
	sum     uint64 // of file
	content io.ReaderAt
}

func cachedPiece(e store.Entry) piece { return piece{Range: e.Range, file: e.Name(), sum: e.Sum} }

func (p piece) inCopy() bool { return p.file == "" && p.content == nil }

func (m *Model) addPiece(p piece) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pieces[p.Tensor] = append(m.pieces[p.Tensor], p)
}

// A patchwork reads a tensor from its pieces.
type patchwork struct {
	*Model
	tensor int
}

func (w patchwork) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.read(p, offset)
	switch {
	case w.tallies != nil && err == nil:
		w.count(w.tensor, p, offset)
	case w.loaded && w.embeddings[w.tensor] != nil:
		if err = w.checkRows(w.embeddings[w.tensor], p, offset, err); err != nil {
			n = 0
		}
	}
	return n, err
}

func (w patchwork) read(p []byte, offset int64) (n int, err error) {
	w.mu.RLock()
	whole, pieces := w.whole, w.pieces[w.tensor]
	w.mu.RUnlock()
	if whole {
		return w.local.tensors[w.tensor].Data.ReadAt(p, offset)
	}
	for n < len(p) && err == nil {
		var got int
		got, err = w.readRun(pieces, p[n:], offset+int64(n))
		n += got
	}
	return n, err
}

// readRun reads as much as one piece holds in a row of bytes.
func (w patchwork) readRun(pieces []piece, p []byte, offset int64) (int, error) {
	t := w.tensors[w.tensor]
	stride := t.Type.RowBytes(t.Cols)
	row, inRow := int(offset/int64(stride)), int(offset%int64(stride))
	col := inRow / t.Type.BlockBytes() * t.Type.BlockSize()
	i := slices.IndexFunc(pieces, func(c piece) bool {
		return c.Rows.Lo <= row && row < c.Rows.Hi && c.Cols.Lo <= col && col < c.Cols.Hi
	})
	if i < 0 {
		return 0, fmt.Errorf("row %d, column %d is not in this rank's share", row, col)
	}
	c := pieces[i]
	width, skip := t.Type.RowBytes(c.Cols.Len()), inRow-t.Type.RowBytes(c.Cols.Lo)
	run := width - skip
	if width == stride {
		run += (c.Rows.Hi - row - 1) * stride
	}
	p = p[:min(len(p), run)]
	inPiece := int64(row-c.Rows.Lo)*int64(width) + int64(skip)
	switch {
	case c.inCopy():
		return w.local.tensors[w.tensor].Data.ReadAt(p, offset)
	case c.content != nil:
		return c.content.ReadAt(p, inPiece)
	}
	if err := w.folder.ReadAt(c.file, p, inPiece); err != nil {
		return 0, err
	}
	return len(p), nil
}
