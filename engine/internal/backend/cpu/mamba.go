package cpu

import (
	"math"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/delta"
	"github.com/goclust/goclust/engine/internal/backend/cpu/kernel"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
)

// MambaStateBytes implements [backend.ScannerSizes].
func (Sizes) MambaStateBytes(m *backend.Mamba) int { return 4 * m.Heads * scanOf(m).StateFloats() }

func scanOf(m *backend.Mamba) delta.Scan {
	return delta.Scan{KeyDim: m.StateDim, ValueDim: m.HeadDim}
}

// Mamba convolves all the channels, and then gives each head to one thread.
func (d *Device) Mamba(m *backend.Mamba, s backend.DeltaSpan, dst backend.Rows, in backend.MambaInputs) {
	j := &d.mamba
	j.Device, j.m, j.DeltaSpan, j.dst, j.gate = d, m, s, host(dst), host(in.Gate)
	j.prepare(&j.values, &m.Values, in.Values)
	j.prepare(&j.keys, &m.Keys, in.Keys)
	j.prepare(&j.steps, &m.Steps, in.Steps)
	d.pool.Run(m.Heads, 1, j)
}

// A mambaJob numbers the logged tokens and the span's in one row.
type mambaJob struct {
	*Device
	m *backend.Mamba
	backend.DeltaSpan
	dst, gate           rows
	values, keys, steps convolved
}

// convolved is one input of the logged tokens and of the span's.
type convolved struct{ logged, fresh rows }

func (c *convolved) row(t int) []float32 {
	if t < c.logged.N {
		return c.logged.Row(t)
	}
	return c.fresh.Row(t - c.logged.N)
}

func (j *mambaJob) prepare(in *convolved, c *backend.Convolution, x backend.Rows) {
	in.fresh = host(x)
	in.logged = rows{Data: resize(in.logged.Data, backend.MaxRewind*in.fresh.Stride()), N: j.Logged, Width: x.Width}
	j.convolve(convolutionJob{c: c, DeltaSpan: j.DeltaSpan, x: in.fresh, again: in.logged})
}

// scanTokens is how many tokens' inputs stay in the nearest cache while a head's state passes over them.
const scanTokens = 32

func (j *mambaJob) Do(worker, lo, hi int) {
	scan, total := scanOf(j.m), j.Logged+j.dst.N
	size, tokenFloats := scan.StateFloats(), scanTokens*scan.TokenFloats()
	work := j.workspace(worker, size+tokenFloats+total*scan.KeyFloats())
	trial, tokens, keys := work[:size], work[size:][:tokenFloats], work[size+tokenFloats:]
	states := offheap.As[float32](bytesOf(j.State)[j.m.Offset:])
	for head := lo; head < hi; head++ {
		if head == lo || head%j.m.Group == 0 {
			for t := range total {
				scan.SetKey(keys, t, j.keys.row(t)[head/j.m.Group*2*j.m.StateDim:])
			}
		}
		from := states[head*size:][:size]
		for first := 0; first < total; {
			to, end := from, min(total, first+scanTokens)
			if first < j.Commit {
				end = min(end, j.Commit)
			} else {
				to = trial // these may be taken back
			}
			j.gather(tokens, head, first, end)
			j.recurrence.Scan(scan, to, from, keys[first*scan.KeyFloats():], tokens, end-first)
			j.scatter(tokens, head, first, end)
			first, from = end, to
		}
	}
}

func (j *mambaJob) gather(tokens []float32, head, first, end int) {
	m, scan := j.m, scanOf(j.m)
	rate, skip := floatsOf(m.Rate)[head], floatsOf(m.Skip)[head]
	for t := first; t < end; t++ {
		step := min(max(softplus(j.steps.row(t)[head]), m.LeastStep), m.MostStep)
		scan.SetToken(tokens, t-first, j.values.row(t)[head*m.HeadDim:], float32(math.Exp(float64(rate*step))), step, skip)
	}
}

// scatter gates a head's results. Logged tokens have none.
func (j *mambaJob) scatter(tokens []float32, head, first, end int) {
	m, scan := j.m, scanOf(j.m)
	for t, at := max(first, j.Logged), head*m.HeadDim; t < end; t++ {
		j.kernels.Gate(kernel.SiLU, j.dst.Row(t - j.Logged)[m.Column+at:][:m.HeadDim], j.gate.Row(t - j.Logged)[at:], scan.Result(tokens, t-first))
	}
}
