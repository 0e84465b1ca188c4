package cpu

import (
	"cmp"
	"math"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/kernel"
	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
	"github.com/goclust/goclust/engine/internal/backend/cpu/rowwise"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
	"github.com/goclust/goclust/engine/internal/interval"
)

// So many queries meet so many keys at a time, with their scores in the L1 cache.
const packedQueries, packedKeys = rowwise.ScoreStride, 128

// AttendPacked implements [backend.Encoding].
func (d *Device) AttendPacked(a *backend.Attention, p backend.Packing, dst, q, k, v backend.Rows) {
	j := &packedJob{
		Device: d, Attention: a, Packing: p, floats: d.kernels.Multiplier(panel.Of(dtype.F32)),
		dst: host(dst), q: host(q), k: host(k), v: host(v),
	}
	// Each piece lays out all its input's keys, so an input is cut only to keep threads busy.
	most := q.N
	if threads := d.pool.Threads(); threads > 1 {
		most = max(4, q.N*a.KVHeads.Len()/(4*threads*packedQueries)) * packedQueries
	}
	row := 0
	for _, n := range p.Lengths {
		for first := 0; first < n; first += most {
			j.pieces = append(j.pieces, inputPiece{row, n, interval.Range{Lo: first, Hi: min(n, first+most)}})
		}
		row += n
	}
	d.pool.UseReserve(true)
	d.pool.Run(len(j.pieces)*a.KVHeads.Len(), 1, j)
}

// A packedJob numbers the key and value heads of all the pieces in one row.
type packedJob struct {
	*Device
	*backend.Attention
	backend.Packing
	floats       kernel.Multiplier
	dst, q, k, v rows
	pieces       []inputPiece
}

// An inputPiece is some queries of the input of so many tokens that begins at a row.
type inputPiece struct {
	row, tokens int
	queries     interval.Range
}

// A packedHead is one input's keys and values, and room for a tile of queries.
type packedHead struct {
	*packedJob
	inputPiece
	dim    int       // padded to whole strips
	keys   []float32 // by token
	values []float32 // by strip, and then token
	// The queries are the panels, and the keys the tokens, so that the scores lie by key.
	query, panels, scores []float32
	results               []float32 // by panel, strip and query
	softmaxes             [packedQueries / rowwise.Queries]rowwise.Softmax
}

func (j *packedJob) Do(worker, lo, hi int) {
	h := &packedHead{packedJob: j, dim: padded(j.HeadDim)}
	for i := lo; i < hi; i++ {
		kvHead := i % j.KVHeads.Len()
		h.inputPiece = j.pieces[i/j.KVHeads.Len()]
		h.findRoom(worker)
		h.layOut(kvHead * j.HeadDim)
		for head := kvHead * j.Group; head < (kvHead+1)*j.Group; head++ {
			for first := h.queries.Lo; first < h.queries.Hi; first += packedQueries {
				h.attend(head*j.HeadDim, first, min(packedQueries, h.queries.Hi-first))
			}
		}
	}
}

func (h *packedHead) findRoom(worker int) {
	work := h.workspace(worker, (2*h.tokens+1)*h.dim+packedQueries*(2*h.dim+packedKeys))
	take := func(n int) (part []float32) {
		part, work = work[:n], work[n:]
		return part
	}
	h.keys, h.values, h.query = take(h.tokens*h.dim), take(h.tokens*h.dim), take(h.dim)
	h.panels, h.results, h.scores = take(packedQueries*h.dim), take(packedQueries*h.dim), take(packedQueries*packedKeys)
}

// from returns the input's rows, from a column of the first on, and their stride.
func (h *packedHead) from(x *rows, column int) ([]float32, int) {
	return x.Data[h.row*x.Stride()+column:], x.Stride()
}

// turned returns a token's head, rotated into room if it must be.
func (h *packedHead) turned(room, head []float32, token int) []float32 {
	if len(h.Rotation.Freqs) == 0 {
		return head[:h.HeadDim]
	}
	size := h.HeadDim / h.RopeParts
	for part := range h.RopeParts {
		rotate(h.Rotation, room[part*size:][:size], head[part*size:], (h.row+token)*h.RopeParts+part, 1)
	}
	return room[:h.HeadDim]
}

func (h *packedHead) layOut(column int) {
	if h.dim > h.HeadDim {
		clear(h.keys)
		clear(h.values)
	}
	keys, stride := h.from(&h.k, column)
	values, _ := h.from(&h.v, column)
	for t := range h.tokens {
		copy(h.keys[t*h.dim:], h.turned(h.query, keys[t*stride:], t))
		for i := 0; i < h.HeadDim; i += rowwise.Strip {
			copy(h.values[i*h.tokens+t*rowwise.Strip:], values[t*stride:][i:min(h.HeadDim, i+rowwise.Strip)])
		}
	}
}

// reach returns how far back and ahead a token sees.
func (h *packedHead) reach() (back, ahead int) {
	back = cmp.Or(h.Window, h.tokens) - 1
	if h.Bidirectional {
		return back, back
	}
	return back, 0
}

// attend computes one head of n tokens, with a running softmax.
func (h *packedHead) attend(column, first, n int) {
	count, size := panel.Count(n), panel.Rows*h.dim
	h.pack(column, first, n)
	clear(h.results[:count*size])
	for p := range count {
		h.softmaxes[p].Reset()
	}
	bytes := offheap.As[byte](h.panels)
	queries := kernel.Run{Data: bytes, Panels: count, Stride: 4 * size, Blocks: h.floats.Blocks(h.HeadDim), Next: bytes[:1], Next2: bytes[:1]}
	back, ahead := h.reach()
	for start, end := max(0, first-back), min(h.tokens, first+n+ahead); start < end; start += packedKeys {
		keys := min(packedKeys, end-start)
		h.floats.MultiplyRun(h.scores, packedQueries, &queries, offheap.As[byte](h.keys[start*h.dim:]), 4*h.dim, keys)
		if h.ScoreCap != 0 {
			h.kernels.Cap(h.scores[:keys*packedQueries], h.ScoreCap)
		}
		h.mask(first, n, start, keys)
		for p := range count {
			values := rowwise.Values{Data: h.values[start*rowwise.Strip:], Stride: h.tokens * rowwise.Strip, Keys: keys, Last: start+keys == end}
			rowKernels.Attend(h.results[p*size:][:size], h.scores[p*panel.Rows:], values, &h.softmaxes[p])
		}
	}
	dst, stride := h.from(&h.dst, column)
	for q := range n {
		results := h.results[q/panel.Rows*size+q%panel.Rows*rowwise.Strip:]
		for i := 0; i < h.HeadDim; i += rowwise.Strip {
			copy(dst[(first+q)*stride:][i:min(h.HeadDim, i+rowwise.Strip)], results[i*panel.Rows:])
		}
	}
}

// pack makes panels of some queries, which take the scores' scale.
func (h *packedHead) pack(column, first, n int) {
	size, scale := panel.Rows*h.dim, h.Attention.Scale
	clear(h.panels[:panel.Count(n)*size])
	queries, stride := h.from(&h.q, column)
	for q := range n {
		lane := h.panels[q/panel.Rows*size+q%panel.Rows:]
		for i, x := range h.turned(h.query, queries[(first+q)*stride:], first+q) {
			lane[i*panel.Rows] = x * scale
		}
	}
}

// mask gives no weight to the keys that a query does not see.
func (h *packedHead) mask(first, n, start, keys int) {
	back, ahead := h.reach()
	for k := range keys {
		scores, level := h.scores[k*packedQueries:][:n], start+k-first // the query at the key's own place
		for q := range min(n, level-ahead) {
			scores[q] = -math.MaxFloat32
		}
		for q := max(0, level+back+1); q < n; q++ {
			scores[q] = -math.MaxFloat32
		}
	}
}
