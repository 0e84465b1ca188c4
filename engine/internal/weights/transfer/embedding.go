package transfer

import (
	"context"
	"fmt"
	"slices"

	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/weights/store"
)

// An embedding is a tensor whose rows a rank goes on reading as the model
// runs. Each is checked as it is read.
type embedding struct {
	tensor int
	hashes []uint64 // of each row, from the first load
	seen   string   // the state of its files when all rows were last right
}

// checkRows holds whole rows of the embedding to their hashes.
func (m *Model) checkRows(e *embedding, p []byte, offset int64, unreadable error) error {
	t := &m.tensors[e.tensor]
	stride := t.Type.RowBytes(t.Cols)
	row := int(offset / int64(stride))
	if unreadable != nil {
		return errChanged(m.placeOfRow(e, row), unreadable)
	}
	for ; len(p) > 0; p, row = p[stride:], row+1 {
		if hashRow(row, p[:stride]) != e.hashes[row] {
			return errChanged(m.placeOfRow(e, row), nil)
		}
	}
	return nil
}

func (m *Model) placeOfRow(e *embedding, row int) string {
	pieces := m.pieces[e.tensor]
	i := slices.IndexFunc(pieces, func(p piece) bool { return p.Rows.Lo <= row && row < p.Rows.Hi })
	switch {
	case m.whole || i >= 0 && pieces[i].inCopy():
		return m.local.paths[e.tensor]
	case i >= 0 && pieces[i].file != "":
		return m.folder.Path(pieces[i].file)
	}
	return "the embedding"
}

// embeddingState describes the files that the embedding is read from.
func (m *Model) embeddingState(e *embedding) string {
	var state []byte
	if m.local != nil && m.local.used.Load() {
		state = fmt.Append(state, m.local.currentStates())
	}
	for _, p := range m.pieces[e.tensor] {
		if p.file != "" {
			state = fmt.Append(state, m.folder.Stamp(p.file))
		}
	}
	return string(state)
}

// Check returns an [ErrChanged] if a row of an embedding would. It reads
// nothing unless something has happened to the files.
func (m *Model) Check(ctx context.Context) error {
	for _, e := range m.embeddings {
		if err := m.checkEmbedding(ctx, e); err != nil {
			return err
		}
	}
	return m.table.check(0)
}

func (m *Model) checkEmbedding(ctx context.Context, e *embedding) error {
	state := m.embeddingState(e)
	if state == e.seen {
		return nil
	}
	t := m.tensors[e.tensor]
	ranges := cut(t, store.Range{Rows: interval.Range{Hi: t.Rows}, Cols: interval.Range{Hi: t.Cols}})
	err := inParallel(ctx, len(ranges), func(i int, buf []byte) error {
		_, err := sumRows(t, ranges[i], buf, nil)
		return err
	})
	if err == nil {
		e.seen = state
	}
	return err
}
