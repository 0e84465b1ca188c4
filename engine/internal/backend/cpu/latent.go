package cpu

import (
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/latent"
	"github.com/goclust/goclust/engine/internal/interval"
)

const (
	// latentSegment is as segmentTokens, and shorter since all the heads have one cache to share out.
	latentSegment = 4 * pageTokens
	// latentLanes is the fewest queries that fill the kernels' vectors.
	latentLanes = 16
)

var latentKernels = latent.All()[0]

func latentFormat(a *backend.LatentAttention) latent.Format {
	return latent.Format{Type: a.Cache, Shared: a.Rank, KeyOnly: a.RopeDim}
}

// LatentPageBytes implements [backend.LatentSizes].
func (Sizes) LatentPageBytes(a *backend.LatentAttention) int {
	return min(1, a.Heads) * pageTokens * latentFormat(a).RowBytes()
}

// A latentJob is a span's attention. Its queries are numbered by token and then head, and
// cut into tiles.
type latentJob struct {
	*Device
	*backend.LatentAttention
	backend.Span
	format          latent.Format
	latents, turned rows // a token's key, or its queries
	tileSize        int
	selection       selection // if it has an Index

	// Where tiles are too few for the threads, each is shared out by segments, some at a time.
	segments interval.Range
	partial  []float32 // for each tile, its softmaxes so far, and then those of each segment
	workers  []latentWorker
}

type latentWorker struct {
	latent.Tile
	holds    int // the number of that tile, or -1
	sees     [latent.TileQueries]interval.Range
	key      []float32
	gathered []byte
}

func (j *latentJob) begin(d *Device, a *backend.LatentAttention, s backend.Span, latents, turned backend.Rows) {
	j.Device, j.LatentAttention, j.Span, j.format, j.latents, j.turned = d, a, s, latentFormat(a), host(latents), host(turned)
	j.workers = resize(j.workers, d.pool.Threads())
	for i := range j.workers {
		w := &j.workers[i]
		w.holds, w.key = -1, resize(w.key, a.RopeDim)
	}
}

// page returns the layer's rows of the page that has a position.
func (j *latentJob) page(position int) []byte {
	return bytesOf(j.Pages[position/pageTokens])[j.Offset:][:pageTokens*j.format.RowBytes()]
}

// StoreLatent implements [backend.LatentAttender].
func (d *Device) StoreLatent(a *backend.LatentAttention, s backend.Span, latents, keys backend.Rows) {
	if a.Heads > 0 {
		d.latent.begin(d, a, s, latents, keys)
		d.pool.Run(latents.N, grain(d.latent.latents), (*storeLatents)(&d.latent))
	}
}

type storeLatents latentJob

func (s *storeLatents) Do(worker, lo, hi int) {
	j, key := (*latentJob)(s), s.workers[worker].key
	for t := lo; t < hi; t++ {
		position := j.Position + t
		rotate(j.Rotation, key, j.turned.Row(t), j.Row+t, 1)
		j.format.Encode(j.page(position)[position%pageTokens*j.format.RowBytes():], j.latents.Row(t), key)
	}
}

// AttendLatent implements [backend.LatentAttender].
func (d *Device) AttendLatent(a *backend.LatentAttention, s backend.Span, queries, turning backend.Rows) {
	d.attendLatent(a, s, queries, turning, selection{})
}

func (d *Device) attendLatent(a *backend.LatentAttention, s backend.Span, queries, turning backend.Rows, chosen selection) {
	n, threads, j := queries.N*a.Heads, d.pool.Threads(), &d.latent
	if n == 0 {
		return
	}
	j.begin(d, a, s, queries, turning)
	j.selection = chosen
	d.pool.UseReserve(true)
	all, shares := j.segmentsOf(0, n), 1
	if threads > 1 && n < 4*threads*latent.TileQueries {
		shares = all.Len()
	}
	// Smaller tiles read the cache more often, but leave no thread idle.
	j.tileSize = min(latent.TileQueries, ceilDiv(n, ceilDiv(threads, shares)*latentLanes)*latentLanes)
	if chosen.Index != nil {
		j.tileSize = wholeTiles(a.Heads)
	}
	tiles := ceilDiv(n, j.tileSize)
	if shares == 1 {
		d.pool.Run(tiles, 1, j)
		return
	}
	shares = min(shares, ceilDiv(16*threads, tiles))
	j.partial = resize(j.partial, tiles*(1+shares)*j.tileFloats())
	for first := all.Lo; first < all.Hi; first += shares {
		j.segments = interval.Range{Lo: first, Hi: min(first+shares, all.Hi)}
		d.pool.Run(tiles*j.segments.Len(), 1, (*attendLatentSegments)(j))
		d.pool.Run(n, mergedQueries, (*mergeLatentSegments)(j))
	}
}

// sees returns the positions that a query attends to.
func (j *latentJob) sees(query int) interval.Range {
	if j.selection.Index != nil {
		return interval.Range{Hi: j.selection.length(j.Position + query/j.Heads)}
	}
	sees := interval.Range{Hi: j.Position + query/j.Heads + 1}
	if j.Window > 0 {
		sees.Lo = max(0, sees.Hi-j.Window)
	}
	return sees
}

// segmentsOf returns those that n queries see between them.
func (j *latentJob) segmentsOf(first, n int) interval.Range {
	if s := j.selection; s.Index != nil {
		return interval.Range{Hi: s.length(s.Run - 2)}.Units(latentSegment) // the longest
	}
	return interval.Range{Lo: j.sees(first).Lo, Hi: j.sees(first + n - 1).Hi}.Units(latentSegment)
}

func (j *latentJob) queriesOf(tile int) (first, n int) {
	first = tile * j.tileSize
	return first, min(j.tileSize, j.latents.N*j.Heads-first)
}

// latentOf returns a query's part for the latents, which its result replaces.
func (j *latentJob) latentOf(query int) []float32 {
	return j.latents.Row(query / j.Heads)[query%j.Heads*j.Rank:][:j.Rank]
}

func (j *latentJob) tileFloats() int {
	return latent.Rows(j.tileSize) * softmaxFloats(j.format.ValueDims())
}

func (j *latentJob) softmaxOf(tile []float32, i int) softmax {
	n := softmaxFloats(j.format.ValueDims())
	return tile[i*n:][:n]
}

// attend sets a tile's softmaxes for one segment.
func (j *latentJob) attend(w *latentWorker, softmaxes []float32, tile, segment int) {
	first, n := j.queriesOf(tile)
	if w.holds != tile {
		w.holds = tile
		w.Begin(latentKernels, j.format, n)
		for i := range n {
			token, head := (first+i)/j.Heads, (first+i)%j.Heads
			rotate(j.Rotation, w.key, j.turned.Row(token)[head*j.RopeDim:], j.Row+token, 1)
			w.SetQuery(i, j.latentOf(first+i), w.key, j.LatentAttention.Scale*j.Growth.At(j.Position+token))
			w.sees[i] = j.sees(first + i)
		}
	}
	w.Restart(softmaxes, softmaxFloats(j.format.ValueDims()))
	last := w.sees[n-1].Hi
	end := min(last, (segment+1)*latentSegment)
	for start := max(segment*latentSegment, w.sees[0].Lo/pageTokens*pageTokens); start < end; start += pageTokens {
		chunk := latent.Chunk{First: start, N: min(pageTokens, end-start)}
		switch next := start + pageTokens; {
		case j.selection.Index != nil:
			chunk.Rows = j.gather(w, first/j.Heads, start, chunk.N)
		case next < last:
			chunk.Rows, chunk.Next = j.page(start), j.page(next)
		default:
			chunk.Rows = j.page(start)
		}
		w.Attend(chunk, w.sees[:n])
	}
	for i := range n {
		s := j.softmaxOf(softmaxes, i)
		*s.largest(), *s.sum() = w.Softmax(i)
	}
}

// Do takes the last tiles first, since they see the most.
func (j *latentJob) Do(worker, lo, hi int) {
	w, work := &j.workers[worker], j.workspace(worker, 2*j.tileFloats())
	total, later := work[:j.tileFloats()], work[j.tileFloats():]
	for i := lo; i < hi; i++ {
		tile := ceilDiv(j.latents.N*j.Heads, j.tileSize) - 1 - i
		first, n := j.queriesOf(tile)
		segments := j.segmentsOf(first, n)
		j.attend(w, total, tile, segments.Lo)
		for segment := segments.Lo + 1; segment < segments.Hi; segment++ {
			j.attend(w, later, tile, segment)
			for q := range n {
				j.softmaxOf(total, q).merge(j.kernels, j.softmaxOf(later, q))
			}
		}
		for q := range n {
			j.softmaxOf(total, q).finish(j.latentOf(first + q))
		}
	}
}

// partialOf returns a tile's softmaxes for one of the segments under way, or for -1 those before them.
func (j *latentJob) partialOf(tile, share int) []float32 {
	tiles := ceilDiv(j.latents.N*j.Heads, j.tileSize)
	return j.partial[((1+share)*tiles+tile)*j.tileFloats():]
}

// attendLatentSegments numbers the segments of all the tiles in one row.
type attendLatentSegments latentJob

func (s *attendLatentSegments) Do(worker, lo, hi int) {
	j := (*latentJob)(s)
	for i := lo; i < hi; i++ {
		tile, share := i/j.segments.Len(), i%j.segments.Len()
		j.attend(&j.workers[worker], j.partialOf(tile, share), tile, j.segments.Lo+share)
	}
}

// mergedQueries are worth handing to another thread.
const mergedQueries = 4

type mergeLatentSegments latentJob

func (m *mergeLatentSegments) Do(_, lo, hi int) {
	j := (*latentJob)(m)
	all := j.segmentsOf(0, j.latents.N*j.Heads)
	for query := lo; query < hi; query++ {
		tile, i := query/j.tileSize, query%j.tileSize
		total := j.softmaxOf(j.partialOf(tile, -1), i)
		if j.segments.Lo == all.Lo {
			total.reset()
		}
		for share := range j.segments.Len() {
			total.merge(j.kernels, j.softmaxOf(j.partialOf(tile, share), i))
		}
		if j.segments.Hi == all.Hi {
			total.finish(j.latentOf(query))
		}
	}
}
