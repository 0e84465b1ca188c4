package cpu

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/interval"
)

const (
	// tileQueries is how many queries share one pass over a head's cache.
	tileQueries = 32
	// Each segment of a sequence gets a softmax of its own, and those are merged in order.
	// So the bits are the same whether one thread takes all the segments or each has its own.
	segmentTokens = 8 * pageTokens
)

// Attend implements [backend.Device].
func (d *Device) Attend(a *backend.Attention, s backend.Span, dst, q backend.Rows) {
	heads, queries, threads := a.KVHeads.Len(), dst.N*min(a.Group, a.Heads.Len()), d.pool.Threads()
	if heads == 0 || dst.N == 0 {
		return
	}
	j := &d.attend
	*j = attendJob{Device: d, Attention: a, Span: s, pages: d.pageReader(a), dst: host(dst), q: host(q), shares: 1, partial: j.partial}
	segments := segmentsOf(interval.Range{Lo: j.sees(q.N - dst.N).Lo, Hi: j.sees(q.N - 1).Hi})
	if threads > 1 && queries <= tileQueries && heads < 4*threads {
		j.firstSegment, j.shares = segments.Lo, segments.Len()
	}
	// Smaller tiles read the cache more often, but leave no thread idle.
	j.tileSize = min(tileQueries, ceilDiv(queries, ceilDiv(threads, heads*j.shares)))
	j.tiles = ceilDiv(queries, j.tileSize)
	if j.shares == 1 {
		d.pool.Run(heads*j.tiles, 1, j)
		return
	}
	floats := heads * j.tiles * j.shares * j.tileFloats()
	j.partial = slices.Grow(j.partial[:0], floats)[:floats]
	d.pool.Run(heads*j.tiles*j.shares, 1, (*attendSegments)(j))
	d.pool.Run(heads*j.tiles, 1, (*mergeSegments)(j))
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func segmentsOf(positions interval.Range) interval.Range {
	return interval.Range{Lo: positions.Lo / segmentTokens, Hi: ceilDiv(positions.Hi, segmentTokens)}
}

// An attendJob numbers the tiles of all the heads in one row.
type attendJob struct {
	*Device
	*backend.Attention
	backend.Span
	pages           pageReader
	dst, q          rows
	tileSize, tiles int // of each key and value head

	// Where tiles are too few for the threads, each is shared out by segments.
	shares, firstSegment int
	partial              []float32 // a tile's softmaxes for each share
}

// sees returns the positions that a token of the span attends to.
func (j *attendJob) sees(token int) interval.Range {
	sees := interval.Range{Hi: j.Position + token + 1}
	if j.Window > 0 {
		sees.Lo = max(0, sees.Hi-j.Window)
	}
	return sees
}

func (j *attendJob) tileFloats() int { return j.tileSize * softmaxFloats(j.pages.dim) }

// softmaxOf returns one query's among a tile's.
func (j *attendJob) softmaxOf(all []float32, query int) softmax {
	n := softmaxFloats(j.pages.dim)
	return all[query*n:][:n]
}

func (j *attendJob) partialOf(tile, share int) []float32 {
	return j.partial[(tile*j.shares+share)*j.tileFloats():]
}

func (j *attendJob) Do(worker, lo, hi int) {
	var t tile
	for i := lo; i < hi; i++ {
		if !t.list(j, i) {
			continue
		}
		t.prepare(worker)
		segments := segmentsOf(t.sees)
		t.attend(t.total, segments.Lo)
		for segment := segments.Lo + 1; segment < segments.Hi; segment++ {
			t.attend(t.later, segment)
			t.merge(t.total, t.later)
		}
		t.finish(t.total)
	}
}

// attendSegments numbers the shares of all the tiles in one row.
type attendSegments attendJob

func (j *attendSegments) Do(worker, lo, hi int) {
	var t tile
	for i := lo / j.shares; i*j.shares < hi; i++ {
		if !t.list((*attendJob)(j), i) {
			continue
		}
		t.prepare(worker)
		for share := max(0, lo-i*j.shares); share < min(j.shares, hi-i*j.shares); share++ {
			t.attend(t.job.partialOf(i, share), j.firstSegment+share)
		}
	}
}

type mergeSegments attendJob

func (j *mergeSegments) Do(_, lo, hi int) {
	var t tile
	for i := lo; i < hi; i++ {
		t.list((*attendJob)(j), i)
		total := t.job.partialOf(i, 0)
		for share := 1; share < j.shares; share++ {
			t.merge(total, t.job.partialOf(i, share))
		}
		t.finish(total)
	}
}

// A tile is queries that have the same keys and values, by token and then head.
type tile struct {
	job       *attendJob
	kvHead, n int
	queries   [tileQueries]query
	sees      interval.Range // positions, between them

	prepared                            []byte // the queries, as the keys take them
	total, later, part, scores, scratch []float32
}

// A query is one head of one token.
type query struct {
	token, column int
	sees          interval.Range
}

// list finds a tile's queries, and reports whether it has any.
func (t *tile) list(j *attendJob, number int) bool {
	t.job, t.kvHead, t.n = j, number/j.tiles, 0
	group, first := j.KVHeads.Lo+t.kvHead, number%j.tiles*j.tileSize
	heads := j.Heads.Intersect(interval.Range{Lo: group * j.Group, Hi: (group + 1) * j.Group})
	for i := first; i < min(first+j.tileSize, j.dst.N*heads.Len()); i++ {
		token := j.q.N - j.dst.N + i/heads.Len()
		t.queries[t.n] = query{token, (heads.Lo - j.Heads.Lo + i%heads.Len()) * j.HeadDim, j.sees(token)}
		t.sees = interval.Range{Lo: t.queries[0].sees.Lo, Hi: t.queries[t.n].sees.Hi}
		t.n++
	}
	return t.n > 0
}

// prepare finds room to work in, and rotates the queries.
func (t *tile) prepare(worker int) {
	j, dim := t.job, t.job.pages.dim
	work := j.workspace(worker, tileQueries*(3*dim+2*softmaxFloats(dim)+pageTokens)+mixScratch)
	take := func(each int) (part []float32) {
		part, work = work[:t.n*each], work[t.n*each:]
		return part
	}
	rotated, rounded := take(dim), take(dim)
	t.total, t.later, t.part, t.scores = take(softmaxFloats(dim)), take(softmaxFloats(dim)), take(dim), take(pageTokens)
	t.scratch = work
	for i, q := range t.queries[:t.n] {
		head := rotated[i*dim:][:dim]
		rotate(j.Rotation, head[:j.HeadDim], j.q.Row(q.token)[q.column:], j.Row+q.token, j.Attention.Scale*j.Growth.At(j.Position+q.token))
		clear(head[j.HeadDim:])
	}
	t.prepared = j.pages.prepare(rotated, rounded)
}

// attend sets the queries' softmaxes for one segment, a page at a time, rescaling
// what it has summed whenever a larger score turns up.
func (t *tile) attend(softmaxes []float32, segment int) {
	j, dim := t.job, t.job.pages.dim
	for i := range t.n {
		j.softmaxOf(softmaxes, i).reset()
	}
	var rescale [tileQueries]float32
	first, end := max(segment*segmentTokens, t.sees.Lo/pageTokens*pageTokens), min((segment+1)*segmentTokens, t.sees.Hi)
	for start := first; start < end; start += pageTokens {
		page, next := t.pageAt(start), t.pageAt(min(start+pageTokens, t.sees.Hi-1))
		used := padded(min(pageTokens, end-start))
		j.pages.score(t.scores, page, next, t.prepared, t.n, used)
		for i := range t.n {
			row := t.scores[i*pageTokens:][:used]
			if j.ScoreCap != 0 {
				j.kernels.Cap(row, j.ScoreCap)
			}
			rescale[i] = j.softmaxOf(softmaxes, i).weigh(j.kernels, row, start, t.queries[i].sees)
		}
		j.pages.mix(t.part, page, next, t.scores, t.scratch, t.n, used)
		for i := range t.n {
			j.kernels.ScaleAdd(j.softmaxOf(softmaxes, i).values(), t.part[i*dim:], rescale[i])
		}
	}
}

func (t *tile) pageAt(position int) (p headPage) {
	p.keys, p.values = headOf(t.job.Attention, t.job.Pages[position/pageTokens], t.kvHead)
	return p
}

func (t *tile) merge(total, later []float32) {
	for i := range t.n {
		t.job.softmaxOf(total, i).merge(t.job.kernels, t.job.softmaxOf(later, i))
	}
}

func (t *tile) finish(total []float32) {
	j := t.job
	for i, q := range t.queries[:t.n] {
		s := j.softmaxOf(total, i)
		if j.Sinks != nil {
			s.sink(j.Sinks[q.column/j.HeadDim])
		}
		s.finish(j.dst.Row(q.token - (j.q.N - j.dst.N))[j.Column+q.column:][:j.HeadDim])
	}
}
