package transfer

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/weights/store"
	"github.com/goclust/goclust/ranks"
)

// fetch is a collective after which each rank can read the source's bytes for
// the parts that it named. It is for the Comm that opened the model.
func (m *Model) fetch(ctx context.Context, c *ranks.Comm, parts []checkpoint.Part) error {
	receivers, err := ranksWhere(ctx, c, !m.whole)
	if err != nil || len(receivers) == 0 {
		return err
	}
	return m.transfer(ctx, c, parts, m.sourceRank, receivers)
}

// transfer is a collective in which one rank answers the receivers.
func (m *Model) transfer(ctx context.Context, c *ranks.Comm, parts []checkpoint.Part, sender int, receivers []int) error {
	err := exchange.Apart(ctx, c, func(c *ranks.Comm) error {
		roles, ctx := errgroup.WithContext(ctx)
		if c.Rank() == 0 {
			roles.Go(func() error { return m.watch(ctx, c, receivers) })
		}
		if slices.Contains(receivers, c.Rank()) {
			roles.Go(func() error { return m.receive(ctx, newStream(c, sender), parts) })
		}
		if c.Rank() != sender {
			return roles.Wait()
		}
		if !m.loaded {
			_ = m.openCache(ctx) // without one, it only computes checksums anew
		}
		for _, r := range receivers {
			s := newStream(c, r)
			s.pacer = m.pacer
			roles.Go(func() error { return m.local.serve(ctx, s) })
		}
		err := roles.Wait()
		return cmp.Or(m.local.checkUnchanged(), err)
	})
	if err != nil {
		return err
	}
	// Only now is it known that the sender's files stayed the same throughout.
	return m.vouch(ctx, c)
}

// vouch is a collective that records the cached pieces as right, here and on rank 0.
func (m *Model) vouch(ctx context.Context, c *ranks.Comm) error {
	var fresh []store.Entry
	for _, pieces := range m.pieces {
		for _, p := range pieces {
			if e := (store.Entry{Range: p.Range, Sum: p.sum}); p.file != "" && !m.entries[e] {
				m.entries[e], fresh = true, append(fresh, e)
			}
		}
	}
	all, err := exchange.Gather(ctx, c, fresh)
	for _, e := range slices.Concat(all...) {
		if len(m.vouched) < mostVouched {
			m.vouched[e] = true
		}
	}
	return err
}

// regionOf returns the weights of some parts. After an error it may lack some.
func (m *Model) regionOf(parts []checkpoint.Part) (region, error) {
	g := make(region, len(m.tensors))
	for _, part := range parts {
		if part.Rows.Len() == 0 || part.Cols.Len() == 0 {
			continue
		}
		i, known := m.index[part.Tensor]
		r := store.Range{Tensor: i, Rows: part.Rows, Cols: part.Cols}
		if !known || !inside(m.tensors, r) {
			return g, fmt.Errorf("the model has no part %+v", part)
		}
		g.add(r)
	}
	return g, nil
}

// lacking returns what this rank cannot yet read of some parts.
func (m *Model) lacking(parts []checkpoint.Part) (region, error) {
	lack, err := m.regionOf(parts)
	for _, pieces := range m.pieces {
		for _, p := range pieces {
			lack.remove(p.Range)
		}
	}
	return lack, err
}
