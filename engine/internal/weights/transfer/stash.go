package transfer

import (
	"context"
	"io"
	"slices"

	"github.com/goclust/goclust/engine/internal/weights/store"
)

// stash quantises a region of the local copy into the cache, so that a switch has only to
// read it. What it cannot do stays in the region, and is quantised as it loads.
func (m *Model) stash(ctx context.Context, lack region) {
	l := m.local
	wanted := make(region, len(lack))
	for tensor, ranges := range lack {
		if l.stored[tensor].Type != l.tensors[tensor].Type {
			wanted[tensor] = slices.Clone(ranges)
		}
	}
	if len(wanted.ranges(m.tensors)) == 0 || m.openCache(ctx) != nil {
		return
	}
	l.used.Store(true)
	stashed := m.stashedBefore(ctx, wanted)
	for _, e := range stashed {
		wanted.remove(e.Range)
	}
	stashed = append(stashed, m.stashAnew(ctx, wanted.ranges(m.tensors))...)
	if l.checkUnchanged() != nil {
		return
	}
	for _, e := range stashed {
		m.addPiece(cachedPiece(e))
		lack.remove(e.Range)
	}
}

// stashedBefore returns the right entries of earlier jobs. Without them the cache would
// grow by each job's cuts.
func (m *Model) stashedBefore(ctx context.Context, wanted region) []store.Entry {
	entries := slices.DeleteFunc(m.folder.Entries(), func(e store.Entry) bool {
		return !inside(m.tensors, e.Range) || !touches(wanted[e.Tensor], e.Range)
	})
	right := make([]bool, len(entries))
	_ = inParallel(ctx, len(entries), func(i int, buf []byte) error { // the caller sees ctx end
		e, l := entries[i], m.local
		if l.prove(e.Range, buf) {
			sum, err := l.sum(ctx, l.tensors, e.Range, buf)
			right[i] = err == nil && sum == e.Sum && m.folder.Intact(e.Name(), e.Sum, buf)
		}
		return nil
	})
	return chosen(entries, right)
}

func (m *Model) stashAnew(ctx context.Context, ranges []store.Range) []store.Entry {
	if m.folder.CheckRoom(totalSize(m.tensors, ranges)) != nil {
		return nil
	}
	entries, written := make([]store.Entry, len(ranges)), make([]bool, len(ranges))
	_ = inParallel(ctx, len(ranges), func(i int, buf []byte) error { // a failure costs only time
		r := ranges[i]
		if !m.local.prove(r, buf) {
			return nil
		}
		err := m.folder.Put(func(w io.Writer) error {
			_, err := io.CopyBuffer(w, readRange(m.local.tensors[r.Tensor], r), buf)
			return err
		}, func(sum uint64) (string, error) {
			entries[i] = store.Entry{Range: r, Sum: sum}
			return entries[i].Name(), nil
		})
		written[i] = err == nil
		if written[i] {
			m.local.sums.Set(r, m.tensors[r.Tensor].Type, entries[i].Sum)
		}
		return err
	})
	return chosen(entries, written)
}
