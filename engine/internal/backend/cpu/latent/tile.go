package latent

import (
	"math"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
	"github.com/goclust/goclust/engine/internal/interval"
)

// A Tile is some queries that attend to the same rows, with a running softmax. A query's
// bits depend only on the rows that it sees, and on where those are cut into chunks.
type Tile struct {
	kernels *Kernels
	format  Format
	n       int
	groups  [TileQueries / groupQueries]group

	sums      []float32
	sumStride int

	scales  [scaleWords * ChunkRows]float32 // of a chunk
	widened []float32                       // its bytes, as pairs
	strip   []float32                       // of its values, with two rows in each word
	memory  []float32
}

// A group is queries with a lane each.
type group struct {
	queries []float32 // by word
	scores  []float32 // by row; they turn into weights
	scales  [2 * groupQueries]float32
	running [runningFloats]float32
}

// Begin readies a tile for n queries, which SetQuery must then give.
func (t *Tile) Begin(k *Kernels, f Format, n int) {
	const lineWords = 16
	t.kernels, t.format, t.n = k, f, n
	words := f.words(f.dims())
	size := (words+ChunkRows)*TileQueries + ChunkRows/2*stripDims
	if f.Type == dtype.Q8_0 {
		size += ChunkRows * words
	}
	t.memory = slices.Grow(t.memory[:0], size)[:size] // so large that it starts on a cache line
	rest := t.memory
	take := func(n int) (part []float32) {
		part, rest = rest[:n], rest[roundUp(n, lineWords):]
		return part
	}
	for i := range t.groups {
		t.groups[i].queries, t.groups[i].scores = take(words*groupQueries), take(ChunkRows*groupQueries)
		if i*groupQueries < n {
			clear(t.groups[i].queries)
		}
	}
	t.strip = take(ChunkRows / 2 * stripDims)
	t.widened = rest
}

// SetQuery gives one, with the factor of its scores.
func (t *Tile) SetQuery(i int, shared, keyOnly []float32, factor float32) {
	f, g, lane := t.format, &t.groups[i/groupQueries], i%groupQueries
	for part, x := range [...][]float32{shared[:f.Shared], keyOnly[:f.KeyOnly]} {
		if len(x) == 0 {
			continue
		}
		words, scale := g.queries[part*f.words(f.ValueDims())*groupQueries+lane:], float32(1)
		if f.inPairs() {
			scale = scaleOf(x)
			roundInto(offheap.As[int32](words), groupQueries, x, 1/scale)
		} else {
			for d, v := range x {
				words[d*groupQueries] = v
			}
		}
		g.scales[part*groupQueries+lane] = scale * factor
	}
}

// Rows returns how many sums a tile of n queries writes.
func Rows(n int) int { return roundUp(n, mixedQueries) }

// Restart begins the softmaxes anew. The sums of the values under their weights go to
// [Rows] of [Format.ValueDims] floats, so many apart.
func (t *Tile) Restart(sums []float32, stride int) {
	t.sums, t.sumStride = sums[:Rows(t.n)*stride], stride
	clear(t.sums)
	for i := range t.groups {
		running := &t.groups[i].running
		for lane := range groupQueries {
			running[largestRow+lane], running[totalRow+lane] = -math.MaxFloat32/2, 0
		}
	}
}

// Softmax returns a query's largest score, and the sum of its weights if that one has 1.
func (t *Tile) Softmax(i int) (largest, total float32) {
	running := t.groups[i/groupQueries].running[i%groupQueries:]
	return running[largestRow], running[totalRow]
}

// A Chunk is up to [ChunkRows] positions.
type Chunk struct {
	Rows     []byte // valid ones up to the next multiple of 8, whether they are seen or not
	First, N int    // the number of the first, and how many there are
	Next     []byte // if set, is prefetched meanwhile
}

// Attend adds a chunk to the softmaxes. Each query sees a range of positions.
func (t *Tile) Attend(c Chunk, sees []interval.Range) {
	rows := roundUp(c.N, scoredRows)
	keys, stride := t.open(c.Rows, rows)
	// The first group asks for half of the next chunk while it scores, and for the rest while it mixes.
	next := offheap.As[float32](c.Next)
	if len(next) == 0 {
		next = t.strip[:1]
	}
	for first := 0; first < t.n; first += groupQueries {
		g, n := &t.groups[first/groupQueries], min(groupQueries, t.n-first)
		t.score(g, n, keys, stride, rows, t.fetched(first, next[:len(next)/2]))
		g.mask(sees[first:][:n], c.First, c.N, rows)
		weigh := t.kernels.weighFloats
		if t.format.inPairs() {
			weigh = t.kernels.weighPairs
		}
		for lane := 0; lane < Rows(n); lane += t.kernels.lanes {
			weigh(g.scores[lane:], t.scales[valueScale*ChunkRows:], g.running[lane:], rows)
		}
	}
	t.mix(keys, stride, rows, next[len(next)/2:])
}

// fetched returns what the group that begins with a query prefetches.
func (t *Tile) fetched(first int, next []float32) []float32 {
	if first > 0 {
		return next[:0]
	}
	return next
}

// open reads a chunk's scales, and returns its numbers as the kernels take them.
func (t *Tile) open(chunk []byte, rows int) (words []float32, stride int) {
	f, rowWords := t.format, t.format.RowBytes()/4
	stored := offheap.As[float32](chunk)[:rows*rowWords]
	for r := range rows {
		for i, scale := range stored[(r+1)*rowWords-scaleWords:][:scaleWords] {
			t.scales[i*ChunkRows+r] = scale
		}
	}
	if f.Type != dtype.Q8_0 {
		return stored, 4 * rowWords
	}
	dims := f.dims()
	for r := range rows {
		row := stored[r*rowWords:]
		t.kernels.widen(t.widened[r*dims/2:][:dims/2], row, row[dims/4:], dims/blockSize)
	}
	return t.widened, 2 * dims
}

// fetchStep returns the bytes from one of so many prefetches to the next.
func fetchStep(next []float32, prefetches int) int {
	const lineBytes = 64
	return min(lineBytes, 4*len(next)/prefetches)
}

func (t *Tile) score(g *group, n int, keys []float32, stride, rows int, next []float32) {
	k, f := t.kernels, t.format
	score, scoreFew := k.scoreFloats, k.scoreFewFloats
	if f.inPairs() {
		score, scoreFew = k.scorePairs, k.scoreFewPairs
	}
	if n <= groupQueries/2 {
		score = scoreFew
	}
	shared, all := f.words(f.ValueDims()), f.words(f.dims())
	step := fetchStep(next, rows/scoredRows*all/scoreUnroll)
	for r := 0; r < rows; r += scoredRows {
		fetch := next[r*len(next)/rows:]
		score(g.scores[r*groupQueries:], keys[r*stride/4:], g.queries, t.scales[r:], g.scales[:], fetch, stride, shared, all-shared, step)
	}
}

// mask hides the rows that each query does not see.
func (g *group) mask(sees []interval.Range, first, n, rows int) {
	for lane, own := range sees {
		for r := range min(rows, own.Lo-first) {
			g.scores[r*groupQueries+lane] = -math.MaxFloat32
		}
		for r := max(0, min(n, own.Hi-first)); r < rows; r++ {
			g.scores[r*groupQueries+lane] = -math.MaxFloat32
		}
	}
}

func (t *Tile) mix(words []float32, stride, rows int, next []float32) {
	k, dims := t.kernels, t.format.ValueDims()
	for d := 0; d < dims; d += stripDims {
		mix, values, valueStride, steps := k.mixFloats, words[t.format.words(d):], stride, rows
		if t.format.inPairs() {
			k.pairRows(t.strip, values, stride, rows/2)
			mix, values, valueStride, steps = k.mixPairs, t.strip, 4*stripDims, rows/2
		}
		for first := 0; first < t.n; first += groupQueries {
			g, n := &t.groups[first/groupQueries], Rows(min(groupQueries, t.n-first))
			fetch := t.fetched(first, next[d*len(next)/dims:(d+stripDims)*len(next)/dims])
			step := fetchStep(fetch, n/mixedQueries*steps/mixUnroll)
			mix(t.sums[first*t.sumStride+d:], g.scores, values, g.running[:], fetch, 4*t.sumStride, valueStride, steps, n, step)
		}
	}
}
