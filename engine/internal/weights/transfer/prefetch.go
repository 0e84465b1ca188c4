package transfer

import (
	"context"
	"maps"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/weights/store"
	"github.com/goclust/goclust/ranks"
)

// Prefetched is a rank's next share, on its disk and checked.
type Prefetched struct {
	// Borrows says that some rank could not cache its share, and will read it from another
	// as it loads. It is the same on all ranks.
	Borrows bool

	next  *Model
	parts []checkpoint.Part
}

// Prefetch is a collective, after the first Load, that gets each rank some parts while
// those of the last load stay readable. A rank whose cache fails it fails all, unless it
// may borrow. A rank that sends makes way for the steps while busy returns true.
func (m *Model) Prefetch(ctx context.Context, c *ranks.Comm, parts []checkpoint.Part, mayBorrow bool, busy func() bool) (*Prefetched, error) {
	next := m.twin()
	next.pacer, next.stashes = newPacer(busy), m.opts.Quant != dtype.F32
	if m.folder == nil {
		defer func() { m.folder = next.folder }() // no piece in use is in the cache
	}
	for {
		next.forget()
		hasCopy, err := exchange.AllGather(ctx, c, m.local != nil)
		if err != nil {
			return nil, err
		}
		failure := next.gather(ctx, c, parts, hasCopy)
		maps.Copy(m.entries, next.entries)
		if failure == nil {
			borrowers, err := ranksWhere(ctx, c, len(next.lenders) > 0)
			return &Prefetched{Borrows: len(borrowers) > 0, next: next, parts: parts}, err
		}
		retreats := mayBorrow && next.cacheFailed && !next.bypassCache
		retreating, err := ranksWhere(ctx, c, retreats)
		if err != nil || len(retreating) == 0 {
			return nil, failure
		}
		next.bypassCache = next.bypassCache || retreats
		if c.Rank() == 0 {
			m.notice("a share will load without the cache, and so pause the model for longer, after this: " + failure.Error())
		}
	}
}

// twin returns another view of the same files and cache, which has no pieces yet.
func (m *Model) twin() *Model {
	t := &Model{
		Checkpoint: m.Checkpoint, ID: m.ID, opts: m.opts, source: m.source, tensors: m.tensors, index: m.index, folder: m.folder,
		loaded: true, manifest: m.manifest, entries: maps.Clone(m.entries), vouched: m.vouched,
		pieces: make([][]piece, len(m.tensors)),
	}
	if l := m.local; l != nil {
		t.local = &localCopy{file: l.file, stored: l.stored, tensors: l.tensors, paths: l.paths, absent: l.absent}
	}
	return t
}

// Switch is Load for what has been prefetched. It calls read once, and checks only the
// files that have changed since. If a rank borrows, c must be the Comm that prefetched;
// otherwise it needs only the ranks that have parts.
func (m *Model) Switch(ctx context.Context, c *ranks.Comm, p *Prefetched, read func() error) error {
	m.forget()
	m.mu.Lock()
	m.pieces, m.lenders = p.next.pieces, p.next.lenders
	for _, pieces := range m.pieces {
		for i, own := range pieces {
			if lent, ok := own.content.(loan); ok {
				lent.Model = m
				pieces[i].content = lent
			}
		}
	}
	m.mu.Unlock()
	if l := p.next.local; l != nil {
		m.local.states, m.local.proofs = l.states, l.proofs
		m.local.used.Store(l.used.Load())
	}
	failure := m.readBorrowing(ctx, c, func() error { return m.readPaging(ctx, p.parts, read) })
	return exchange.Error(ctx, c, m.conclude(failure))
}

// A Stock is what a rank's host claims to have of a model. Nothing has been checked.
type Stock struct {
	Copy   bool
	Cached region
}

// IsEmpty reports whether the host has none of the weights.
func (s Stock) IsEmpty() bool {
	return !s.Copy && !slices.ContainsFunc(s.Cached, func(ranges []store.Range) bool { return len(ranges) > 0 })
}

// Stock lists this rank's.
func (m *Model) Stock() Stock {
	if m.local != nil {
		return Stock{Copy: true}
	}
	s := Stock{Cached: make(region, len(m.tensors))}
	for _, e := range m.cached() {
		if inside(m.tensors, e.Range) {
			s.Cached[e.Tensor] = append(s.Cached[e.Tensor], e.Range)
		}
	}
	return s
}

// Lacks returns the bytes that a host would have to be sent for some parts.
func (m *Model) Lacks(s Stock, parts []checkpoint.Part) (bytes int64) {
	if s.Copy {
		return 0
	}
	lack, _ := m.regionOf(parts) // a load will refuse them
	for _, r := range slices.Concat(s.Cached...) {
		lack.remove(r)
	}
	return totalSize(m.tensors, slices.Concat(lack...))
}
