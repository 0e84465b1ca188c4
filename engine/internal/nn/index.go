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

// attend keeps the keys and values, and lets the queries attend to those that it chooses.
func (x *Index) attend(b *builder, a *backend.Attention, dst, in backend.Rows, h headRows) {
	b.need(backend.OpSparseAttention)
	queries, keys := b.scratch("queries of the index", x.Heads*x.Dim), b.scratch("keys of the index", x.Dim)
	b.project(in, b.wholeProduct(IndexQueryName, queries, in), b.wholeProduct(IndexKeyName, keys, in))
	x.QueryNorm.apply(b, queries, queries, x.Dim)
	index := &backend.Index{Heads: x.Heads, Dim: x.Dim, Run: x.Run, Chosen: x.Budget / x.Run, Norm: x.KeyNorm.load(b, x.Dim), Epsilon: x.KeyNorm.Epsilon}

	var cacheBytes, indexBytes, stateBytes int
	if sizes, ok := b.sizes.(backend.SparseSizes); ok {
		cacheBytes = sizes.SparsePageBytes(a)
		indexBytes, stateBytes = sizes.IndexBytes(a, index)
	}
	a.Offset = b.keep(state.Full, ByGroups, cacheBytes)
	index.Offset, index.StateOffset = b.keep(state.Full, Whole, indexBytes), b.keep(state.Recurrent, Whole, stateBytes)
	b.shape.Axes[b.axis].Sparsity = Sparsity{Seen: x.Budget, Bytes: float64(indexBytes) / backend.PageTokens, Products: float64(x.Heads * x.Dim / x.Run)}

	device, _ := b.device.(backend.Sparse)
	b.stepSpans(func(_ *lane, s *span) {
		device.StoreSparse(a, s.pages(state.Full), s.of(h.k), s.of(h.v))
		device.StoreIndex(a, index, s.pages(state.Full), s.State.Pages(state.Recurrent)[0], s.of(keys))
	})
	b.offerCut(append(h.live(), queries)...)
	b.stepSpans(func(_ *lane, s *span) {
		device.AttendSparsely(a, index, s.pages(state.Full), s.of(dst), s.of(h.q), s.of(queries))
	})
}
