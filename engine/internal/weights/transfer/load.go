package transfer

import (
	"cmp"
	"context"
	"fmt"

	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/ranks"
)

// Load is a collective that makes the parts that each rank names readable, calls
// read, and confirms that it was given the model's own bytes. If one rank fails,
// all do, and c stays usable.
//
// In the first Load, the ranks' parts must add up to the model. A later one may
// be on any Comm of ranks that have the model, and may call read again, on all of them.
func (m *Model) Load(ctx context.Context, c *ranks.Comm, parts []checkpoint.Part, read func() error) error {
	if m.loaded {
		return m.reload(ctx, c, parts, read)
	}
	if err := m.fetch(ctx, c, parts); err != nil {
		return err
	}
	records, err := m.readFirst(ctx, parts, read)
	if err := exchange.Error(ctx, c, err); err != nil {
		return err
	}
	m.loaded = true
	return m.shareManifest(ctx, c, records)
}

// readFirst returns this rank's part of the manifest.
func (m *Model) readFirst(ctx context.Context, parts []checkpoint.Part, read func() error) (records []record, err error) {
	share, err := m.regionOf(parts)
	m.embeddings = map[int]*embedding{}
	for _, p := range parts {
		tensor := m.index[p.Tensor]
		if p.OnDemand && err == nil {
			m.embeddings[tensor] = &embedding{tensor: tensor, hashes: make([]uint64, m.tensors[tensor].Rows)}
		}
	}
	m.startTallies(share)
	if err = cmp.Or(err, m.readPaging(ctx, parts, read)); err == nil { // the other ranks call read in any case
		records, err = m.finishTallies(ctx)
	}
	return records, m.conclude(err)
}

// conclude returns the error of a load whose reading has ended with one, or with none.
func (m *Model) conclude(failure error) error {
	// A change says more than the failure that it caused.
	err := cmp.Or(m.confirm(), failure)
	if err == nil {
		m.pagedAndConfirmed = m.paged
	}
	return err
}

// confirm checks that the files which were read are as they were when they were
// found to be right.
func (m *Model) confirm() error {
	for _, e := range m.embeddings {
		e.seen = m.embeddingState(e)
	}
	if m.local != nil {
		if err := m.local.checkUnchanged(); err != nil {
			return err
		}
	}
	if err := m.table.check(0); err != nil {
		return err
	}
	buf := make([]byte, chunkBytes)
	for _, pieces := range m.pieces {
		for _, p := range pieces {
			if p.file != "" && !m.folder.StillIntact(p.file, p.sum, buf) {
				return fmt.Errorf("%s %w; start again", m.folder.Path(p.file), ErrChanged)
			}
		}
	}
	return nil
}
