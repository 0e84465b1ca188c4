package cpu

import (
	"math"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/latent"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
	"github.com/goclust/goclust/engine/internal/interval"
)

// rowFormat is that of the window's vectors and of entries alike, so that a token can gather both.
func rowFormat(cache dtype.Type, dim int) latent.Format {
	return latent.Format{Type: cache, Shared: dim}
}

// WindowBytes implements [backend.CompressingSizes].
func (Sizes) WindowBytes(a *backend.CompressedAttention) int {
	return pageTokens * rowFormat(a.Cache, a.HeadDim).RowBytes()
}

// A compressedJob numbers the tiles of all its tokens in one row. A tile is some heads of one token.
type compressedJob struct {
	*Device
	*backend.CompressedAttention
	backend.CompressedSpan
	format          latent.Format
	x, chosen       rows
	tileSize, tiles int
	readers         []gatheringTile // one for each worker
}

func (d *Device) compressedJob(a *backend.CompressedAttention, s backend.CompressedSpan, x backend.Rows) *compressedJob {
	j := &d.compressed
	*j = compressedJob{
		Device: d, CompressedAttention: a, CompressedSpan: s, format: rowFormat(a.Cache, a.HeadDim), x: host(x),
		readers: resize(j.readers, d.pool.Threads()),
	}
	return j
}

// windowRow returns the page from a position on.
func (j *compressedJob) windowRow(position int) []byte {
	return bytesOf(j.Pages[position/pageTokens])[j.Offset+position%pageTokens*j.format.RowBytes():]
}

// StoreWindow implements [backend.Compressing].
func (d *Device) StoreWindow(a *backend.CompressedAttention, s backend.CompressedSpan, x backend.Rows) {
	j := d.compressedJob(a, s, x)
	d.pool.Run(x.N, grain(j.x), (*storeWindow)(j))
}

type storeWindow compressedJob

func (j *storeWindow) Do(_, lo, hi int) {
	for t := lo; t < hi; t++ {
		turnEnd(j.x.Row(t), j.Rotation, j.Row+t, 1)
		j.format.Encode((*compressedJob)(j).windowRow(j.Position+t), j.x.Row(t), nil)
	}
}

// AttendCompressed reads only the rows that each token sees.
func (d *Device) AttendCompressed(a *backend.CompressedAttention, s backend.CompressedSpan, q, chosen backend.Rows) {
	j := d.compressedJob(a, s, q)
	j.chosen = host(chosen)
	j.tileSize = min(latent.TileQueries, padded(ceilDiv(a.Heads, ceilDiv(d.pool.Threads(), q.N))))
	j.tiles = ceilDiv(a.Heads, j.tileSize)
	d.pool.Run(q.N*j.tiles, 1, j)
}

func (j *compressedJob) Do(worker, lo, hi int) {
	tile, dim := &j.readers[worker], j.HeadDim
	stride := j.format.ValueDims()
	work := j.workspace(worker, latent.TileQueries*stride+1)
	sums, factor := work[:len(work)-1], work[len(work)-1:]
	for i := lo; i < hi; i++ {
		token, first := i/j.tiles, i%j.tiles*j.tileSize
		n, heads := min(j.tileSize, j.Heads-first), j.x.Row(token)[first*dim:]
		tile.begin(latentKernels, j.format, n)
		for h := range n {
			query := heads[h*dim:][:dim]
			ofScores := j.inverseRootMeanSquare(query, j.Epsilon) / float32(math.Sqrt(float64(dim)))
			turnEnd(query, j.Rotation, j.Row+token, 1)
			tile.SetQuery(h, query, nil, ofScores)
		}
		tile.Restart(sums, stride)
		j.gather(tile, token)
		for h, sink := range floatsOf(j.Sinks)[first:][:n] {
			largest, total := tile.Softmax(h)
			sum := sums[h*stride:][:stride]
			factor[0] = 1 / (total + float32(math.Exp(float64(sink-largest))))
			j.weighted.Sum(sum, sum, factor, 0)
			turnEnd(sum[:dim], j.Rotation, j.Row+token, -1)
			copy(heads[h*dim:], sum[:dim])
		}
	}
}

func (j *compressedJob) gather(tile *gatheringTile, token int) {
	position := j.Position + token
	for p := max(0, position+1-j.Window); p <= position; p++ {
		tile.add(j.windowRow(p))
	}
	switch {
	case j.Index != nil && j.Index.Chooses(position):
		for _, number := range offheap.As[int32](j.chosen.Row(token)) {
			tile.add(entryRow(j.Entries, j.Kept, int(number)))
		}
	case j.Entries != nil:
		for number := range j.Entries.Seen(position) {
			tile.add(entryRow(j.Entries, j.Kept, number))
		}
	}
	tile.flush()
}

// A gatheringTile attends to rows that lie anywhere, a chunk at a time.
type gatheringTile struct {
	latent.Tile
	chunk       []byte
	rowBytes, n int
	sees        [latent.TileQueries]interval.Range
}

func (t *gatheringTile) begin(k *latent.Kernels, f latent.Format, queries int) {
	t.Begin(k, f, queries)
	t.rowBytes, t.chunk = f.RowBytes(), resize(t.chunk, latent.ChunkRows*f.RowBytes())
	for i := range t.sees {
		t.sees[i].Hi = latent.ChunkRows
	}
}

func (t *gatheringTile) add(row []byte) {
	copy(t.chunk[t.n*t.rowBytes:][:t.rowBytes], row)
	t.n++
	if t.n == latent.ChunkRows {
		t.flush()
	}
}

func (t *gatheringTile) flush() {
	if t.n == 0 {
		return
	}
	clear(t.chunk[t.n*t.rowBytes : padded(t.n)*t.rowBytes])
	t.Attend(latent.Chunk{Rows: t.chunk, N: t.n}, t.sees[:])
	t.n = 0
}
