package gpu

import (
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/internal/cuda/kernel"
)

const (
	tileQueries = 8  // Queries in attention.cu
	mostShares  = 16 // blocks among which one query's pages are dealt
	// A span's place in the table grows by this many pages, since that moves what
	// follows it and calls for new graphs.
	pagesAtOnce = 64
)

// PageBytes implements [backend.Sizes].
func (*card) PageBytes(a *backend.Attention) int { return 2 * a.KVHeads.Len() * a.HeadBytes() }

// A spanKey tells the spans of a step apart.
type spanKey struct {
	pages         *backend.Buffer
	position, row int
}

func (p *processor) layerOf(a *backend.Attention, s backend.Span, tokens int) layerArg {
	pairs := len(a.Rotation.Freqs)
	arg := layerArg{
		offset: uint64(a.Offset), headBytes: int32(a.HeadBytes()),
		typ: int32(a.Cache), dim: int32(a.CachedDim()), headDim: int32(a.HeadDim), pairs: int32(pairs),
	}
	if a.Rotation.Halves {
		arg.halves = 1
	}
	arg.angles = address(8*s.Row*pairs) + remembered(&p.table.angles, a.Rotation, func() address {
		cos, sin := a.Rotation.Cos, a.Rotation.Sin
		angles, at := post[[2]float32](p, len(cos))
		for i := range angles {
			angles[i] = [2]float32{cos[i], sin[i]}
		}
		return at
	})
	arg.span = remembered(&p.table.spans, spanKey{&s.Pages[0], s.Position, s.Row}, func() address {
		pages := backend.Pages(s.Position + tokens)
		words, at := post[address](p, 1+roundUp(pages, pagesAtOnce))
		words[0] = address(s.Position)
		for i := range pages {
			words[1+i] = address(s.Pages[i].At)
		}
		return at
	})
	return arg
}

func (p *processor) Store(a *backend.Attention, s backend.Span, k, v backend.Rows) {
	if heads := a.KVHeads.Len(); heads > 0 && k.N > 0 {
		p.queue("store", kernel.Dim{X: k.N, Y: heads}, a.CachedDim(), storeArg{p.layerOf(a, s, k.N), rowsOf(k), rowsOf(v)})
	}
}

func (p *processor) Attend(a *backend.Attention, s backend.Span, dst, q backend.Rows) {
	heads := a.Heads.Len()
	if heads == 0 || dst.N == 0 {
		return
	}
	grid := kernel.Dim{X: ceilDiv(dst.N*min(a.Group, heads), tileQueries), Y: a.KVHeads.Len()}
	// With few queries, only sharing out the pages gives every multiprocessor work.
	grid.Z = min(max(2*p.Info().Multiprocessors/(grid.X*grid.Y), 1), mostShares)
	arg := attendArg{
		l: p.layerOf(a, s, q.N), dst: rowsOf(dst), q: rowsOf(q),
		skipped: int32(q.N - dst.N), tokens: int32(dst.N), heads: int32(heads), group: int32(a.Group),
		lacking: int32(a.Heads.Lo - a.KVHeads.Lo*a.Group), window: int32(a.Window), shares: int32(grid.Z), scale: a.Scale, cap: a.ScoreCap,
	}
	arg.dst.data += address(4 * a.Column)
	if grid.Z > 1 {
		arg.partial = p.room(&p.partial, 4*dst.N*heads*grid.Z*(a.HeadDim+2))
	}
	p.queue("attend_"+a.Cache.String(), grid, backend.PageTokens, arg)
	if grid.Z > 1 {
		p.queue("merge_shares", kernel.Dim{X: dst.N, Y: heads}, a.HeadDim, arg)
	}
}
