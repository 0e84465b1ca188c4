package cpu

import (
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/kernel"
	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
	"github.com/goclust/goclust/engine/internal/interval"
)

// So many queries meet so many keys at a time, with their scores in the L1 or L2 cache.
const packedQueries, packedKeys = 32, 256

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

// A packedHead is one input's keys and values as panels, and room for a tile of queries.
type packedHead struct {
	*packedJob
	inputPiece
	dim, positions                                  int // padded
	keys, values, rotated, scores, mixed, softmaxes []float32
}

func (j *packedJob) Do(worker, lo, hi int) {
	for i := lo; i < hi; i++ {
		h, kvHead := packedHead{packedJob: j, inputPiece: j.pieces[i/j.KVHeads.Len()]}, i%j.KVHeads.Len()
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
	h.dim, h.positions = padded(h.HeadDim), padded(h.tokens)
	work := h.workspace(worker, 2*h.positions*h.dim+packedQueries*(2*h.dim+packedKeys+softmaxFloats(h.dim)))
	take := func(n int) (part []float32) {
		part, work = work[:n], work[n:]
		return part
	}
	h.keys, h.values = take(h.positions*h.dim), take(h.positions*h.dim)
	h.rotated, h.mixed = take(packedQueries*h.dim), take(packedQueries*h.dim)
	h.scores, h.softmaxes = take(packedQueries*packedKeys), take(packedQueries*softmaxFloats(h.dim))
}

// turn sets dst to the head at a column of a token, rotated and padded.
func (h *packedHead) turn(dst []float32, x rows, token, column int) {
	head := x.Row(h.row + token)[column:][:h.HeadDim]
	clear(dst[h.HeadDim:h.dim])
	if len(h.Rotation.Freqs) == 0 {
		copy(dst, head)
		return
	}
	size := h.HeadDim / h.RopeParts
	for part := range h.RopeParts {
		rotate(h.Rotation, dst[part*size:][:size], head[part*size:], (h.row+token)*h.RopeParts+part, 1)
	}
}

// layOut fills the panels as in a page of the cache. The keys take the scores' scale.
func (h *packedHead) layOut(column int) {
	key, scale := h.rotated[:h.dim], h.Attention.Scale
	clear(h.keys[len(h.keys)-panel.Rows*h.dim:])
	clear(h.values)
	for t := range h.tokens {
		h.turn(key, h.k, t, column)
		keys := h.keys[t/panel.Rows*h.dim*panel.Rows+t%panel.Rows:]
		for i, x := range key {
			keys[i*panel.Rows] = x * scale
		}
		value := h.v.Row(h.row + t)[column:][:h.HeadDim]
		for i := 0; i < len(value); i += panel.Rows {
			copy(h.values[i*h.positions+t*panel.Rows:][:panel.Rows], value[i:])
		}
	}
}

// sees returns the tokens of its input that one attends to.
func (h *packedHead) sees(token int) interval.Range {
	sees := interval.Range{Hi: h.tokens}
	if h.Window > 0 {
		sees = sees.Intersect(interval.Range{Lo: token - h.Window + 1, Hi: token + h.Window})
	}
	if !h.Bidirectional {
		sees.Hi = token + 1
	}
	return sees
}

// attend computes one head of n tokens, with a running softmax.
func (h *packedHead) attend(column, first, n int) {
	each := softmaxFloats(h.dim)
	softmaxOf := func(query int) softmax { return h.softmaxes[query*each:][:each] }
	for i := range n {
		h.turn(h.rotated[i*h.dim:], h.q, first+i, column)
		softmaxOf(i).reset()
	}
	var rescale [packedQueries]float32
	end := h.sees(first + n - 1).Hi
	for start := h.sees(first).Lo / panel.Rows * panel.Rows; start < end; start += packedKeys {
		used := min(packedKeys, end-start)
		keys := h.run(h.keys[start*h.dim:], panel.Count(used), h.dim, h.HeadDim)
		h.floats.MultiplyRun(h.scores, packedKeys, &keys, offheap.As[byte](h.rotated), 4*h.dim, n)
		for i := range n {
			row := h.scores[i*packedKeys:][:padded(used)]
			if h.ScoreCap != 0 {
				h.kernels.Cap(row, h.ScoreCap)
			}
			rescale[i] = softmaxOf(i).weigh(h.kernels, row, start, h.sees(first+i))
		}
		values := h.run(h.values[start*panel.Rows:], h.dim/panel.Rows, h.positions, used)
		h.floats.MultiplyRun(h.mixed, h.dim, &values, offheap.As[byte](h.scores), 4*packedKeys, n)
		for i := range n {
			h.kernels.ScaleAdd(softmaxOf(i).values(), h.mixed[i*h.dim:], rescale[i])
		}
	}
	for i := range n {
		softmaxOf(i).finish(h.dst.Row(h.row + first + i)[column:][:h.HeadDim])
	}
}

// run describes the first columns of some panels that have so many in all. It has nothing to prefetch.
func (h *packedHead) run(data []float32, panels, allColumns, columns int) kernel.Run {
	bytes := offheap.As[byte](data)
	return kernel.Run{Data: bytes, Panels: panels, Stride: 4 * panel.Rows * allColumns, Blocks: h.floats.Blocks(columns), Next: bytes[:1], Next2: bytes[:1]}
}
