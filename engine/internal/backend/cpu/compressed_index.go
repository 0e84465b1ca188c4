package cpu

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/kernel"
	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
	"github.com/goclust/goclust/engine/internal/backend/topk"
)

// An indexer's keys lie in panels, as those of attention do. They have 8 bits unless all is
// in float32: a token reads every one of them, and the model was trained with 4.
type keyLayout struct {
	*panel.Format
	dim            int // with its padding
	inPage, panels int
}

func keyLayoutOf(c *backend.Compressor) keyLayout {
	l := keyLayout{q8Format, q8Size * ceilDiv(c.Dim, q8Size), pageTokens / c.Ratio, panel.Count(pageTokens / c.Ratio)}
	if c.Cache == dtype.F32 {
		l.Format = panel.Of(dtype.F32)
	}
	return l
}

func (l keyLayout) panelBytes() int { return l.Blocks(l.dim) * l.BlockBytes() }
func (l keyLayout) pageBytes() int  { return l.panels * l.panelBytes() }

// keyScratch returns the floats that placeIndexKey needs to work in.
func keyScratch(dim int) int { return 2 * (dim + q8Size) }

func (d *Device) placeIndexKey(c *backend.Compressor, pages []backend.Buffer, number int, key, work []float32) {
	l := keyLayoutOf(c)
	page, whole, rounded := bytesOf(pages[number/l.inPage])[c.EntryOffset:], work[:l.dim], offheap.As[byte](work[l.dim:])
	clear(whole[copy(whole, key):])
	if l.Family == panel.Float {
		placeKey(page, whole, number%l.inPage)
		return
	}
	d.kernels.Quantise(panel.Small, rounded, whole)
	placeKeyBlocks(page, rounded, l.dim/q8Size, number%l.inPage)
}

// Choose gives each token to a thread, or else shares out the pages of each.
func (d *Device) Choose(x *backend.Indexer, s backend.CompressedSpan, chosen, q, weights backend.Rows) {
	j, l := &d.rank, keyLayoutOf(x.Keys)
	*j = rankJob{
		Device: d, Indexer: x, CompressedSpan: s, layout: l, keys: d.kernels.Multiplier(l.Format),
		chosen: host(chosen), q: host(q), weights: host(weights), rankings: resize(j.rankings, d.pool.Threads()),
	}
	if q.N >= d.pool.Threads() {
		d.pool.Run(q.N, 1, j)
		return
	}
	const leastPages = 16 // that are worth handing to another thread
	for t := range q.N {
		if r := &j.rankings[0]; x.Chooses(s.Position + t) {
			d.pool.Run(j.begin(r, t), leastPages, (*scorePages)(j))
			j.finish(r)
		}
	}
}

type rankJob struct {
	*Device
	*backend.Indexer
	backend.CompressedSpan
	layout             keyLayout
	keys               kernel.Multiplier
	chosen, q, weights rows
	rankings           []ranking // one for each worker
}

// A ranking is one token's under way.
type ranking struct {
	token            int
	queries, rounded []float32
	prepared         []byte // one of those two, as the keys take it
	scores           []float32
	topk.Chooser
}

func (j *rankJob) Do(worker, lo, hi int) {
	for t := lo; t < hi; t++ {
		if r := &j.rankings[worker]; j.Chooses(j.Position + t) {
			j.score(r, worker, 0, j.begin(r, t))
			j.finish(r)
		}
	}
}

type scorePages rankJob

func (j *scorePages) Do(worker, lo, hi int) { (*rankJob)(j).score(&j.rankings[0], worker, lo, hi) }

// begin readies a token's queries, and returns how many pages have its entries.
func (j *rankJob) begin(r *ranking, token int) (pages int) {
	l, dim := &j.layout, j.Keys.Dim
	r.token, r.queries, r.rounded = token, resize(r.queries, j.Heads*l.dim), resize(r.rounded, j.Heads*l.dim)
	for head := range j.Heads {
		query := r.queries[head*l.dim:][:l.dim]
		clear(query[copy(query, j.q.Row(token)[head*dim:][:dim]):])
		turnEnd(query[:dim], j.Rotation, j.Row+token, 1)
	}
	r.prepared = offheap.As[byte](r.queries)
	if l.Family != panel.Float {
		r.prepared = offheap.As[byte](r.rounded)
		j.kernels.Quantise(l.Family, r.prepared, r.queries)
	}
	pages = ceilDiv(j.Keys.Seen(j.Position+token), l.inPage)
	r.scores = slices.Grow(r.scores[:0], pages*l.inPage)[:pages*l.inPage]
	return pages
}

// score leaves out the factors that all entries share, which change no rank.
func (j *rankJob) score(r *ranking, worker, firstPage, endPage int) {
	l, width := &j.layout, j.layout.panels*panel.Rows
	products, blocks := j.workspace(worker, j.Heads*width), l.Blocks(l.dim)
	keysOf := func(page int) []byte {
		return bytesOf(j.Kept[min(page, endPage-1)])[j.Keys.EntryOffset:][:l.pageBytes()]
	}
	for page := firstPage; page < endPage; page++ {
		next := keysOf(page + 1)
		run := kernel.Run{Data: keysOf(page), Panels: l.panels, Stride: l.panelBytes(), Blocks: blocks, Next: next[:len(next)/2], Next2: next[len(next)/2:]}
		j.keys.MultiplyRun(products, width, &run, r.prepared, blocks*l.InputBytes(), j.Heads)
		j.weighted.SumPositive(products[:width], products, j.weights.Row(r.token), width)
		copy(r.scores[page*l.inPage:], products[:l.inPage])
	}
}

func (j *rankJob) finish(r *ranking) {
	copy(offheap.As[int32](j.chosen.Row(r.token)), r.Best(r.scores[:j.Keys.Seen(j.Position+r.token)], j.Keep))
}
