package cpu

import (
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
)

// A token attends to its chosen positions as if they were the whole of its sequence.
// Each page of that sequence is gathered just before it is read.

// A sparseJob numbers tokens.
type sparseJob struct {
	*Device
	attention *backend.Attention
	index     *backend.Index
	span      backend.Span
	dst, q    backend.Rows
	chosen    []int32

	choose   chooseJob
	jobs     []attendJob // by worker
	gathered [][]byte    // likewise: a head's part of a page
}

// A selection is the runs of positions that a token sees, of which the last may be unfinished.
type selection struct {
	runs   []int32
	length int // of a run
}

// AttendSparsely implements [backend.Sparse].
func (d *Device) AttendSparsely(a *backend.Attention, x *backend.Index, s backend.Span, dst, q, indexQueries backend.Rows) {
	if a.KVHeads.Len() == 0 {
		return
	}
	// So many tokens have no choice to make.
	first := min(q.N, max(0, (x.Chosen+1)*x.Run-1-s.Position))
	d.Attend(a, s, dst.First(first), q.First(first))
	j, threads := &d.sparse, d.pool.Threads()
	j.Device, j.attention, j.index = d, a, x
	j.jobs, j.gathered = resize(j.jobs, threads), resize(j.gathered, threads)
	for n := 0; first < q.N; first += n {
		n = min(indexTokens, q.N-first)
		j.span, j.dst, j.q = s, dst.Slice(first, n), q.Slice(first, n)
		j.span.Position, j.span.Row = s.Position+first, s.Row+first
		j.chosen = d.choose(a, x, j.span, host(indexQueries.Slice(first, n)))
		if n >= threads {
			d.pool.Run(n, 1, j)
			continue
		}
		for t := range n {
			j.prepare(&d.attend, t)
			d.runAttention(&d.attend)
		}
	}
}

// prepare describes one token's attention.
func (j *sparseJob) prepare(job *attendJob, token int) {
	x, s := j.index, j.span
	tail := (s.Position + token + 1) % x.Run
	runs := j.chosen[token*(x.Chosen+1):][:x.Chosen+min(1, tail)]
	s.Position, s.Row = x.Chosen*x.Run+tail-1, s.Row+token
	j.prepareAttention(job, j.attention, s, j.dst.Slice(token, 1), j.q.Slice(token, 1))
	job.selection = selection{runs, x.Run}
}

func (j *sparseJob) Do(worker, lo, hi int) {
	job, a := &j.jobs[worker], j.attention
	for t := lo; t < hi; t++ {
		j.prepare(job, t)
		queries := min(a.Group, a.Heads.Len())
		job.tileSize, job.tiles = min(tileQueries, queries), ceilDiv(queries, tileQueries)
		job.Do(worker, 0, a.KVHeads.Len()*job.tiles)
	}
}

// gather returns the page that the selection has from a position on.
func (t *tile) gather(start int) (p headPage) {
	j, room := t.job, &t.job.sparse.gathered[t.worker]
	n, length, dim := j.HeadBytes(), j.selection.length, j.pages.dim
	*room = resize(*room, 2*n)
	p.keys, p.values = (*room)[:n], (*room)[n:]
	runs := j.selection.runs[start/length:]
	// The last run also fills its panel, since even numbers that get no weight must be finite.
	for to := 0; to < min(pageTokens, padded(len(runs)*length)); to += length {
		from := int(runs[min(to/length, len(runs)-1)]) * length
		keys, values := headOf(j.Attention, j.Pages[from/pageTokens], t.kvHead)
		from %= pageTokens
		toPanel, fromPanel := p.keys[to/panel.Rows*n/pagePanels:], keys[from/panel.Rows*n/pagePanels:]
		if j.Cache != dtype.Q8_0 {
			size := j.Cache.RowBytes(1)
			moveRows(toPanel, fromPanel, to%panel.Rows, from%panel.Rows, length, size, dim)
			movePositions(p.values, values, to, from, length, panel.Rows*size)
			continue
		}
		for at := 0; at < n/pagePanels; at += q8Format.BlockBytes() {
			moveRows(toPanel[at:], fromPanel[at:], to%panel.Rows, from%panel.Rows, length, 4, q8Format.Words)
			moveRows(toPanel[at+q8Format.HalfOffset(0):], fromPanel[at+q8Format.HalfOffset(0):], to%panel.Rows, from%panel.Rows, length, 2, 1)
		}
		movePositions(p.values, values, to, from, length, q8Bytes)
	}
	return p
}

const pagePanels = pageTokens / panel.Rows

// moveRows copies n rows of a panel that has so many columns, of some size in each row.
func moveRows(dst, src []byte, to, from, n, size, columns int) {
	end := columns * panel.Rows * size
	dst, src = dst[to*size:end], src[from*size:end]
	if n*size == 8 { // as in the published model with a 16-bit cache
		to, from := offheap.As[uint64](dst), offheap.As[uint64](src)
		for i, step := 0, 2*size; i < len(to) && i < len(from); i += step {
			to[i] = from[i]
		}
		return
	}
	for at := 0; at < end; at += panel.Rows * size {
		copy(dst[at:][:n*size], src[at:])
	}
}

// movePositions copies the values of n positions, which have some bytes in each panel.
func movePositions(dst, src []byte, to, from, n, size int) {
	for at := 0; at < len(dst); at += pageTokens * size {
		copy(dst[at+to*size:][:n*size], src[at+from*size:])
	}
}
