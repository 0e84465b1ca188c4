package cpu

import (
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/latent"
)

// Sparse attention keeps a position's value and key side by side, so that a run of positions
// can be fetched in one piece. Those of each KV head make a latent cache, whose latent is the
// value, and whose queries for that are zero.

// A sparseHead is one KV head, and the query heads that this share has of it.
type sparseHead struct {
	backend.LatentAttention
	column int // of the first among the queries
}

func sparseHeadOf(a *backend.Attention, kvHead int) sparseHead {
	group := a.KVHeads.Lo + kvHead
	lo, hi := max(a.Heads.Lo, group*a.Group), min(a.Heads.Hi, (group+1)*a.Group)
	h := sparseHead{column: (lo - a.Heads.Lo) * a.HeadDim}
	h.LatentAttention = backend.LatentAttention{Heads: hi - lo, Rank: a.HeadDim, RopeDim: a.HeadDim, Scale: a.Scale, Growth: a.Growth, Rotation: a.Rotation, Cache: a.Cache}
	h.Offset = a.Offset + kvHead*pageTokens*latentFormat(&h.LatentAttention).RowBytes()
	return h
}

// SparsePageBytes implements [backend.SparseSizes].
func (Sizes) SparsePageBytes(a *backend.Attention) int {
	return sparseHeadOf(a, a.KVHeads.Len()).Offset - a.Offset
}

// fromColumn keeps the width, so the ends of its rows must be left alone.
func fromColumn(r backend.Rows, column int) backend.Rows {
	r.At += backend.Address(4 * column)
	return r
}

// StoreSparse implements [backend.Sparse].
func (d *Device) StoreSparse(a *backend.Attention, s backend.Span, k, v backend.Rows) {
	for kvHead := range a.KVHeads.Len() {
		d.sparse = sparseHeadOf(a, kvHead)
		d.StoreLatent(&d.sparse.LatentAttention, s, fromColumn(v, kvHead*a.HeadDim), fromColumn(k, kvHead*a.HeadDim))
	}
}

// AttendSparsely implements [backend.Sparse].
func (d *Device) AttendSparsely(a *backend.Attention, x *backend.Index, s backend.Span, dst, q, indexQueries backend.Rows) {
	for t := range dst.N {
		clear(host(dst).Row(t)[a.Column:][:a.Heads.Len()*a.HeadDim])
	}
	// So many tokens have no choice to make.
	dense := min(q.N, max(0, (x.Chosen+1)*x.Run-1-s.Position))
	for first, n := 0, dense; first < q.N && a.Heads.Len() > 0; first, n = first+n, min(indexTokens, q.N-first-n) {
		some, chosen := backend.Span{Pages: s.Pages, Position: s.Position + first, Row: s.Row + first}, selection{}
		if first >= dense && n > 0 {
			chosen = selection{x, d.choose(a, x, some, host(indexQueries.Slice(first, n)))}
		}
		for kvHead := range a.KVHeads.Len() {
			d.sparse = sparseHeadOf(a, kvHead)
			h := &d.sparse
			d.attendLatent(&h.LatentAttention, some, fromColumn(dst.Slice(first, n), a.Column+h.column), fromColumn(q.Slice(first, n), h.column), chosen)
		}
	}
}

// A selection gives each of some tokens a sequence of its own to attend to.
type selection struct {
	*backend.Index
	runs []int32 // by token: the chosen ones, and then the unfinished one
}

// length returns that of the sequence of the token at a position.
func (s selection) length(position int) int { return s.Chosen*s.Run + (position+1)%s.Run }

// gather returns n rows of a token's sequence, from the start of a run on.
func (j *latentJob) gather(w *latentWorker, token, start, n int) []byte {
	s, size := j.selection, j.format.RowBytes()
	w.gathered = resize(w.gathered, latent.ChunkRows*size)
	runs := s.runs[token*(s.Chosen+1)+start/s.Run:]
	for to := 0; to < n; to += s.Run {
		from := int(runs[to/s.Run]) * s.Run
		copy(w.gathered[to*size:][:s.Run*size], j.page(from)[from%pageTokens*size:])
	}
	clear(w.gathered[n*size : padded(n)*size])
	return w.gathered
}

// wholeTiles returns the largest size of tile that never holds the queries of two tokens.
func wholeTiles(heads int) int {
	size := min(heads, latent.TileQueries)
	for heads%size != 0 {
		size--
	}
	return size
}
