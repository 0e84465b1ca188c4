package cpu

import (
	"context"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
)

// A wave is experts whose tokens fit in a mixture's rows together. Each part of
// all their networks is one job, since one expert alone is too little to share out.
type wave struct {
	*Device
	experts []routedExpert
	some    []routedExpert // of those, that a job is for
	paged   bool
	tokens  int
	unit    backend.Unit

	x         inputs                // the batch's tokens, converted once for all its waves
	gathered  [panel.Families]input // those of each expert that has several, side by side
	gatherJob gatherJob
	// hidden and results have a row for each visit.
	hidden, results, sum rows
	downInput            input
}

type routedExpert struct {
	*backend.FeedForward
	gate, up, down *Matrix // the first may be nil
	visits         []backend.Visit
	first          int  // among the wave's rows
	late           bool // it is computed once the wave's reads have ended
}

// Mix adds up each token's experts in the order of their numbers, whatever the threads do.
func (d *Device) Mix(ctx context.Context, m *backend.Mixture, dst, x, scores backend.Rows) {
	w := &d.wave
	w.Device, w.unit, w.sum = d, m.Unit, host(m.Sum.First(x.N))
	w.experts, w.tokens = w.experts[:0], 0
	w.x.reset(host(x))
	clear(w.sum.Data)
	var routed [][]backend.Visit
	if d.pager.err == nil && (m.Hidden.Width > 0 || m.Join != nil) {
		routed = d.router.Route(m, host(scores))
	}
	w.paged = d.pager.begin(m, routed, x.N)
	for i, visits := range routed {
		if len(visits) == 0 {
			continue
		}
		held := &m.Experts[i]
		gate, _ := held.Gate.(*Matrix)
		e := routedExpert{FeedForward: held, gate: gate, up: held.Up.(*Matrix), down: held.Down.(*Matrix), visits: visits}
		if len(w.experts) > 0 && (w.tokens+len(visits) > m.Hidden.N || len(w.experts) == m.Wave || !e.sameInputs(&w.experts[0])) {
			w.run(ctx, m)
		}
		e.first = w.tokens
		w.experts = append(w.experts, e)
		w.tokens += len(visits)
	}
	if len(w.experts) > 0 {
		w.run(ctx, m)
	}
	copy(host(dst).Data, w.sum.Data)
}

func (e *routedExpert) sameInputs(other *routedExpert) bool {
	return (e.gate == nil || e.gate.Family == other.gate.Family) && e.up.Family == other.up.Family && e.down.Family == other.down.Family
}

// rowsOf returns an expert's part of a wave's rows.
func (e *routedExpert) rowsOf(all rows) rows {
	return rows{Data: all.Data[e.first*all.Stride():], N: len(e.visits), Width: all.Width}
}

// run leaves the wave empty.
func (w *wave) run(ctx context.Context, m *backend.Mixture) {
	switch {
	case !w.paged:
		w.some = append(w.some[:0], w.experts...)
		w.gatherAll()
		w.compute(ctx, m)
	case w.pager.err == nil:
		w.computePaged(ctx, m)
	}
	if w.pager.err == nil {
		w.pool.Run(ceilDiv(w.sum.Stride(), sumColumns), 1+(32<<10)/(sumColumns*w.tokens), (*waveSum)(w))
	}
	w.experts, w.tokens = w.experts[:0], 0
}

// computePaged computes with the experts that are in memory while the others are read,
// unless all must join their units at once.
func (w *wave) computePaged(ctx context.Context, m *backend.Mixture) {
	p, n := &w.pager, len(w.experts)
	p.secure(n)
	w.gatherAll()
	w.some = w.some[:0]
	for i := range w.experts {
		e := &w.experts[i]
		e.late = m.Join != nil || !p.has(i)
		if !e.late {
			w.some = append(w.some, *e)
		}
	}
	w.compute(ctx, m)
	if !p.await(ctx, n) {
		return
	}
	w.some = slices.DeleteFunc(append(w.some[:0], w.experts...), func(e routedExpert) bool { return !e.late })
	w.compute(ctx, m)
	p.release(n)
}

// compute sets the results of some of the experts.
func (w *wave) compute(ctx context.Context, m *backend.Mixture) {
	if len(w.some) == 0 {
		return
	}
	first := &w.some[0]
	w.hidden = host(m.Hidden.First(w.tokens))
	w.pool.Run(len(w.some)*hiddenPieces(first.gate, first.up), panelGrain(first.up, 2), (*waveUp)(w))
	if m.Join != nil {
		w.hidden = host(m.Join(ctx, m.Hidden.First(w.tokens)))
	}
	w.inputs.reset(w.hidden)
	w.downInput = w.convert(&w.inputs, first.down)
	w.results = rows{Data: host(m.Gathered).Data, N: w.tokens, Width: w.sum.Width}
	w.pool.Run(len(w.some)*first.down.half(), panelGrain(first.down, 2), (*waveDown)(w))
}

func (w *wave) gatherAll() {
	first := &w.experts[0]
	w.enlist(first.up, w.sum.N)
	w.gather(first.up)
	if first.gate != nil && first.gate.Family != first.up.Family {
		w.gather(first.gate)
	}
}

// gather readies the wave's tokens in the form that m takes.
func (w *wave) gather(m *Matrix) {
	source := w.convert(&w.x, m)
	if w.tokens == len(w.experts) {
		return
	}
	to := &w.gathered[m.Family]
	*to = input{resize(to.data, w.tokens*source.stride), source.stride}
	w.gatherJob = gatherJob{w.experts, *to, source}
	w.pool.Run(len(w.experts), 1+(32<<10)*len(w.experts)/len(to.data), &w.gatherJob)
}

type gatherJob struct {
	experts     []routedExpert
	dst, source input
}

func (j *gatherJob) Do(_, lo, hi int) {
	for _, e := range j.experts[lo:hi] {
		for i, v := range e.visits {
			copy(j.dst.from(e.first + i).data[:j.dst.stride], j.source.from(v.Token).data)
		}
	}
}

// factorOf gives an expert's Gate or Up its tokens.
func (w *wave) factorOf(e *routedExpert, m *Matrix) factor {
	if m == nil {
		return factor{}
	}
	if len(e.visits) == 1 {
		return factor{m, w.x.forms[m.Family].from(e.visits[0].Token)}
	}
	return factor{m, w.gathered[m.Family].from(e.first)}
}

// waveUp numbers the panels of all the experts in one row.
type waveUp wave

func (u *waveUp) Do(worker, lo, hi int) {
	w := (*wave)(u)
	panels := hiddenPieces(w.experts[0].gate, w.experts[0].up)
	for i := lo / panels; i*panels < hi; i++ {
		e := &w.some[i]
		job := gatedJob{w.Device, e.rowsOf(w.hidden), w.factorOf(e, e.gate), w.factorOf(e, e.up), e.GateBias, e.UpBias, w.unit}
		job.Do(worker, max(0, lo-i*panels), min(panels, hi-i*panels))
	}
}

// waveDown does so with pairs of panels.
type waveDown wave

func (w *waveDown) Do(_, lo, hi int) {
	half := w.experts[0].down.half()
	for i := lo / half; i*half < hi; i++ {
		e := &w.some[i]
		p := product{factor{e.down, w.downInput.from(e.first)}, e.rowsOf(w.results)}
		p.doHalves(max(0, lo-i*half), min(half, hi-i*half))
	}
}

// waveSum gives a thread some columns of the sum, for all the experts.
type waveSum wave

// sumColumns are few enough to share out, and enough to stream from another core's cache.
const sumColumns = 256

func (w *waveSum) Do(worker, lo, hi int) {
	first := lo * sumColumns
	width := min(hi*sumColumns, w.sum.Stride()) - first
	work := w.workspace(worker, 2*width)
	ones, y := work[:width], work[width:]
	for i := range ones {
		ones[i] = 1
	}
	for _, e := range w.experts {
		for i, v := range e.visits {
			result := w.results.Data[(e.first+i)*w.results.Stride()+first:][:width]
			w.addBias(result, e.DownBias, first)
			w.kernels.Weigh(y, result, ones, v.Weight)
			w.kernels.ScaleAdd(w.sum.Data[v.Token*w.sum.Stride()+first:][:width], y, 1)
		}
	}
}
