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

// An index's keys lie in a page as panels of 16 runs. Its state is a ring with a row for
// each position that the sequence may go on from: the sum of the keys of its run so far,
// and the cosines and sines of that run's first position.

const indexRingRows = backend.MaxRewind + 1

func indexType(a *backend.Attention) dtype.Type {
	if a.Cache == dtype.F32 {
		return dtype.F32
	}
	return dtype.F16
}

func indexRowFloats(a *backend.Attention, x *backend.Index) int {
	return padded(x.Dim + 2*len(a.Rotation.Freqs))
}

// IndexBytes implements [backend.SparseSizes].
func (Sizes) IndexBytes(a *backend.Attention, x *backend.Index) (page, state int) {
	return indexType(a).RowBytes(pageTokens / x.Run * x.Dim), 4 * indexRingRows * indexRowFloats(a, x)
}

// StoreIndex implements [backend.Sparse].
func (d *Device) StoreIndex(a *backend.Attention, x *backend.Index, s backend.Span, state backend.Buffer, keys backend.Rows) {
	ring, width, pairs := offheap.As[float32](bytesOf(state)[x.StateOffset:]), indexRowFloats(a, x), len(a.Rotation.Freqs)
	rowOf := func(position int) []float32 { return ring[position%indexRingRows*width:][:width] }
	work := d.workspace(0, 2*x.Dim)
	pooled, halves := work[:x.Dim], offheap.As[uint16](work[x.Dim:])[:x.Dim]
	for t := range keys.N {
		position, key := s.Position+t, host(keys).Row(t)
		row := rowOf(position)
		first := backend.Rotation{Rope: a.Rotation.Rope, Cos: row[x.Dim:][:pairs], Sin: row[x.Dim+pairs:][:pairs]}
		if position%x.Run == 0 {
			copy(row, key)
			copy(first.Cos, a.Rotation.Cos[(s.Row+t)*pairs:])
			copy(first.Sin, a.Rotation.Sin[(s.Row+t)*pairs:])
		} else {
			copy(row, rowOf(position-1))
			d.kernels.ScaleAdd(row[:x.Dim], key, 1)
		}
		if (position+1)%x.Run != 0 {
			continue
		}
		// Only the epsilon feels that this is a sum and not a mean.
		d.normalise(pooled, row[:x.Dim], floatsOf(x.Norm), x.Epsilon*float32(x.Run*x.Run))
		rotate(&first, pooled, pooled, 0, 1)
		page, run := bytesOf(s.Pages[position/pageTokens])[x.Offset:], position%pageTokens/x.Run
		if indexType(a) == dtype.F32 {
			placeKey(page, pooled, run)
		} else {
			d.kernels.ToHalf(halves, pooled)
			placeKey(page, halves, run)
		}
	}
}

// indexTokens is how many tokens share one pass over an index.
const indexTokens = 32

// A chooseJob finds the runs for some tokens.
type chooseJob struct {
	*Device
	*backend.Index
	keys     kernel.Multiplier
	pages    []backend.Buffer
	queries  rows // rotated
	position int  // of the first token

	scores   []float32 // by token and run
	stride   int
	choosers []topk.Chooser // by worker
	chosen   []int32        // by token: the best runs in order, and then the unfinished one
}

// choose returns the chosen runs of tokens that have more than enough.
func (d *Device) choose(a *backend.Attention, x *backend.Index, s backend.Span, queries rows) []int32 {
	for t := range queries.N {
		for head := range slices.Chunk(queries.Row(t), x.Dim) {
			rotate(a.Rotation, head, head, s.Row+t, 1)
		}
	}
	j, pages := &d.choosing, backend.Pages(s.Position+queries.N)
	j.Device, j.Index, j.keys, j.pages = d, x, d.kernels.Multiplier(panel.Of(indexType(a))), s.Pages
	j.queries, j.position, j.stride = queries, s.Position, pages*pageTokens/x.Run
	j.scores = slices.Grow(j.scores[:0], queries.N*j.stride)[:queries.N*j.stride]
	j.chosen, j.choosers = resize(j.chosen, queries.N*(x.Chosen+1)), resize(j.choosers, d.pool.Threads())
	d.pool.Run(pages, 1+8/queries.N, (*scoreRuns)(j))
	d.pool.Run(queries.N, 1, j)
	return j.chosen
}

// scoreRuns numbers pages.
type scoreRuns chooseJob

func (j *scoreRuns) Do(worker, lo, hi int) {
	runs, n := pageTokens/j.Run, j.queries.N*j.Heads
	products := j.workspace(worker, n*runs)
	run := kernel.Run{Panels: runs / panel.Rows, Stride: j.keys.Type.RowBytes(panel.Rows * j.Dim), Blocks: j.keys.Blocks(j.Dim)}
	for page := lo; page < hi; page++ {
		run.Data = bytesOf(j.pages[page])[j.Offset:]
		next, half := bytesOf(j.pages[min(page+1, hi-1)])[j.Offset:], run.Panels*run.Stride/2
		run.Next, run.Next2 = next[:half], next[half:]
		j.keys.MultiplyRun(products, runs, &run, offheap.As[byte](j.queries.Data), 4*j.Dim, n)
		for t := range j.queries.N {
			j.weighted.SumPositive(j.scores[t*j.stride+page*runs:][:runs], products[t*j.Heads*runs:], ones[:j.Heads], runs)
		}
	}
}

func (j *chooseJob) Do(worker, lo, hi int) {
	for t := lo; t < hi; t++ {
		finished, chosen := (j.position+t+1)/j.Run, j.chosen[t*(j.Chosen+1):]
		copy(chosen, j.choosers[worker].Best(j.scores[t*j.stride:][:finished], j.Chosen))
		chosen[j.Chosen] = int32(finished)
	}
}
