package engine

import (
	"bytes"
	"context"
	"fmt"

	"github.com/goclust/goclust/engine/internal/cluster/exchange"
)

// loadDraft runs before the survey, which then sees the memory of its weights.
func (m *Model) loadDraft(ctx context.Context) error {
	color := -1
	if m.leader != nil && m.opts.Draft != "" {
		color = 0
	}
	alone, err := m.comm.Split(ctx, color, 0)
	if err != nil {
		return err
	}
	if alone != nil {
		opts := Options{
			Device: m.opts.Device, Threads: m.opts.Threads, Memory: m.opts.Memory, KVType: m.opts.KVType,
			Parallel: 1, Logger: m.opts.Logger, Download: m.opts.Download, isDraft: true,
		}
		if m.draft, err = Load(ctx, alone, m.opts.Draft, &opts); err == nil {
			err = m.checkDraft()
			if m.opts.Memory > 0 {
				m.opts.Memory = max(1, m.opts.Memory-m.draft.Info().WeightBytes)
			}
		} else {
			_ = alone.Close(ctx) // it has no other rank to fail
			err = fmt.Errorf("the draft model: %w", err)
		}
	}
	return exchange.Error(ctx, m.comm, err)
}

// cacheLimit returns the bytes that this rank's KV cache may grow to.
func (m *Model) cacheLimit() float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.mostCacheBytes
}

// checkDraft allows the few special tokens in which a family's models differ.
func (m *Model) checkDraft() error {
	ours, theirs, differ := m.vocab, m.draft.vocab, 0
	for id := range int32(min(ours.Size(), theirs.Size())) {
		if !bytes.Equal(ours.Piece(id), theirs.Piece(id)) {
			differ++
		}
	}
	differ += max(ours.Size(), theirs.Size()) - min(ours.Size(), theirs.Size())
	if differ > ours.Size()/100 {
		return fmt.Errorf("the draft model has another vocabulary, with %d tokens that differ; use a small model of the same family", differ)
	}
	return nil
}
