package cpu

import (
	"math"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/delta"
	"github.com/goclust/goclust/engine/internal/backend/cpu/kernel"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
)

// A state holds, for each key head: the matrices of its value heads, the inputs
// that the convolution still needs, and the log. A row of the log is a token's
// channels, then its steps, then its betas.
type deltaLayout struct{ matrix, history, row int } // floats

func layoutOf(d *backend.DeltaNet) deltaLayout {
	return deltaLayout{
		matrix:  padded(delta.StateFloats(d.KeyDim, d.ValueDim)),
		history: padded((d.Taps - 1) * d.Channels()),
		row:     padded(d.Channels() + 2*d.Group),
	}
}

func (l deltaLayout) headFloats(group int) int {
	return group*l.matrix + l.history + backend.MaxRewind*l.row
}

// DeltaStateBytes implements [backend.RecurrentSizes].
func (Sizes) DeltaStateBytes(d *backend.DeltaNet) int {
	return 4 * d.KeyHeads * layoutOf(d).headFloats(d.Group)
}

// deltaTokens is how many tokens' inputs stay in the L2 cache for all their value heads.
const deltaTokens = 128

// DeltaNet gives each key head to one thread.
func (d *Device) DeltaNet(net *backend.DeltaNet, s backend.DeltaSpan, dst backend.Rows, in backend.DeltaInputs) {
	d.delta = deltaJob{d, net, s, layoutOf(net), host(dst), host(in.Mixed), host(in.Gate), host(in.Step), host(in.Beta)}
	d.pool.Run(net.KeyHeads, 1, &d.delta)
}

// A deltaJob numbers the logged tokens and the span's in one row.
type deltaJob struct {
	*Device
	net *backend.DeltaNet
	backend.DeltaSpan
	deltaLayout
	dst, mixed, gate, step, beta rows
}

func (j *deltaJob) Do(worker, lo, hi int) {
	matrices, scratch := j.net.Group*j.matrix, padded(delta.ScratchFloats(j.net.KeyDim, j.net.ValueDim))
	work := j.workspace(worker, scratch+matrices+j.history+deltaTokens*j.row)
	trial, inputs := work[scratch:][:matrices+j.history], work[scratch+matrices+j.history:]
	states, total := offheap.As[float32](bytesOf(j.State)[j.net.Offset:]), j.Logged+j.dst.N
	for head := lo; head < hi; head++ {
		state := states[head*j.headFloats(j.net.Group):]
		log := state[matrices+j.history:]
		for first := 0; first < total; {
			end := j.endOfRun(first, total)
			j.gather(inputs, log, head, first, end)
			from, to := state, state
			if first >= j.Commit {
				// These may be taken back, so they advance a copy.
				copy(log[(first-j.Commit)*j.row:], inputs[:(end-first)*j.row])
				to = trial
				if first == j.Commit {
					copy(trial[matrices:], state[matrices:])
				} else {
					from = trial
				}
			}
			j.convolve(inputs, to[matrices:], head, end-first)
			j.advance(to, from, inputs, work[:scratch], head, first, end)
			first = end
		}
	}
}

// endOfRun returns where the tokens end that are treated like the first.
func (j *deltaJob) endOfRun(first, total int) int {
	end := min(total, first+deltaTokens)
	for _, border := range [...]int{j.Logged, j.Commit} {
		if first < border {
			end = min(end, border)
		}
	}
	return end
}

// gather copies a key head's inputs into rows like those of the log.
func (j *deltaJob) gather(inputs, log []float32, head, first, end int) {
	if first < j.Logged {
		copy(inputs, log[first*j.row:end*j.row])
		return
	}
	channels, group := j.net.Channels(), j.net.Group
	for t := first; t < end; t++ {
		row, token := inputs[(t-first)*j.row:], t-j.Logged
		copy(row, j.mixed.Row(token)[head*channels:][:channels])
		copy(row[channels:], j.step.Row(token)[head*group:][:group])
		copy(row[channels+group:], j.beta.Row(token)[head*group:][:group])
	}
}

// convolve turns n rows of inputs into what the recurrence takes.
func (j *deltaJob) convolve(inputs, history []float32, head, n int) {
	net, channels := j.net, j.net.Channels()
	x, weights := delta.Rows{Data: inputs, Stride: j.row}, floatsOf(net.Conv)[head*net.Taps*channels:]
	filter := delta.Filter{Channels: channels, Taps: net.Taps, Weights: delta.Rows{Data: weights, Stride: channels}}
	j.recurrence.Convolve(x, x, delta.Rows{Data: history, Stride: channels}, &filter, n)
	rates, biases := floatsOf(net.Rate)[head*net.Group:], floatsOf(net.StepBias)[head*net.Group:]
	for t := range n {
		row := inputs[t*j.row:]
		j.toLength(row[:net.KeyDim], 1/math.Sqrt(float64(net.KeyDim)))
		j.toLength(row[net.KeyDim:2*net.KeyDim], 1)
		steps, betas := row[channels:], row[channels+net.Group:]
		for v := range net.Group {
			steps[v] = rates[v] * softplus(steps[v]+biases[v])
			betas[v] = float32(1 / (1 + math.Exp(-float64(betas[v]))))
		}
	}
}

func (j *deltaJob) toLength(x []float32, length float64) {
	const epsilon = 1e-6
	scale(x, float32(length/math.Sqrt(float64(j.kernels.SumSquares(x)+epsilon))))
}

func softplus(x float32) float32 {
	if x > 20 {
		return x
	}
	return float32(math.Log1p(math.Exp(float64(x))))
}

// advance takes a key head's value heads through some tokens. Logged ones have no results.
func (j *deltaJob) advance(to, from, inputs, scratch []float32, head, first, end int) {
	net, token := j.net, first-j.Logged
	column := func(at int) delta.Rows { return delta.Rows{Data: inputs[at:], Stride: j.row} }
	for v := range net.Group {
		h := delta.Head{
			KeyDim: net.KeyDim, ValueDim: net.ValueDim, N: end - first,
			Q: column(0), K: column(net.KeyDim), V: column(2*net.KeyDim + v*net.ValueDim),
			LogDecay: column(net.Channels() + v), Beta: column(net.Channels() + net.Group + v),
		}
		valueHead := head*net.Group + v
		if token >= 0 {
			h.Out = delta.Rows{Data: j.dst.Data[token*j.dst.Stride()+net.Columns[valueHead]:], Stride: j.dst.Stride()}
		}
		j.recurrence.Advance(to[v*j.matrix:][:j.matrix], from[v*j.matrix:][:j.matrix], &h, scratch)
		for t := token; token >= 0 && t < token+h.N; t++ {
			y := j.dst.Row(t)[net.Columns[valueHead]:][:net.ValueDim]
			j.normalise(y, y, floatsOf(net.Norm), net.Epsilon)
			if gate := j.gate.Row(t)[valueHead*net.ValueDim:]; net.Gate == backend.Sigmoid {
				j.weighted.Gate(y, y, gate)
			} else {
				j.kernels.Gate(kernel.SiLU, y, gate, y)
			}
		}
	}
}
