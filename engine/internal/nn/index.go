package nn

import (
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

// An Index makes attention sparse, as [backend.Index] says. Every share has all of it.
// A draft head does without, and sees as many of the latest positions.
type Index struct {
	Heads, Dim         int
	Run, Budget        int // positions; the second is a multiple of the first
	QueryNorm, KeyNorm Norm
}

// The matrices of an Index. A folder has them as one.
var (
	IndexQueryName = Weight("indexer.q_proj", "self_attn.indexer.q_proj")
	IndexKeyName   = Weight("indexer.k_proj", "self_attn.indexer.k_proj")
)

// An indexRun is an Index, ready to run.
type indexRun struct {
	backend.Index
	queries backend.Rows
	device  backend.Sparse
}

// build stores the keys, and returns what attention needs. That is nil if it is not sparse.
func (x *Index) build(b *builder, a *backend.Attention, in backend.Rows) *indexRun {
	if x == nil || b.head != nil {
		return nil
	}
	b.need(backend.OpSparseAttention)
	r := &indexRun{
		Index:   backend.Index{Heads: x.Heads, Dim: x.Dim, Run: x.Run, Chosen: x.Budget / x.Run, Epsilon: x.KeyNorm.Epsilon},
		queries: b.scratch("queries of the index", x.Heads*x.Dim),
	}
	r.device, _ = b.device.(backend.Sparse)
	keys := b.scratch("keys of the index", x.Dim)
	b.project(in, b.wholeProduct(IndexQueryName, r.queries, in), b.wholeProduct(IndexKeyName, keys, in))
	x.QueryNorm.apply(b, r.queries, r.queries, x.Dim)
	r.Norm = x.KeyNorm.load(b, x.Dim)

	var pageBytes, stateBytes int
	if sizes, ok := b.sizes.(backend.SparseSizes); ok {
		pageBytes, stateBytes = sizes.IndexBytes(a, &r.Index)
	}
	r.Offset, r.StateOffset = b.keep(state.Full, Whole, pageBytes), b.keep(state.Recurrent, Whole, stateBytes)
	b.step(func(l *lane) {
		for i := range l.spans {
			s := &l.spans[i]
			r.device.StoreIndex(a, &r.Index, s.pages(state.Full), s.State.Pages(state.Recurrent)[0], s.of(keys))
		}
	})
	return r
}
