package cpu

import (
	"math"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
)

// A row of mixing has, for each stream, the weights of all the streams and then that of the result.
type hyperJob struct {
	*Device
	*backend.HyperConnection
	x, y, mixing rows

	// The matrix has few rows, so the threads share out its columns. Each slice of them makes a term of the logits.
	factor
	sliceBlocks, slices int
	terms               []float32 // by token and slice
}

const (
	hyperSlices = 8
	hyperTokens = 32 // that pass over a slice at a time
)

// Collapse implements [backend.HyperConnected].
func (d *Device) Collapse(h *backend.HyperConnection, dst, mixing, x backend.Rows) {
	j, m := &d.hyper, h.Weights.(*Matrix)
	d.inputs.reset(host(x))
	j.Device, j.HyperConnection, j.x, j.y, j.mixing = d, h, host(x), host(dst), host(mixing)
	j.factor, j.sliceBlocks = factor{m, d.convert(&d.inputs, m)}, ceilDiv(m.blocks, hyperSlices)
	j.slices = ceilDiv(m.blocks, j.sliceBlocks)
	j.terms = resize(j.terms, x.N*j.termFloats())
	d.pool.Run(j.slices*ceilDiv(x.N, hyperTokens), 1+(32<<10)*j.slices/m.Bytes(), (*logitTerms)(j))
	d.pool.Run(x.N, grain(j.x), (*collapseJob)(j))
}

// termFloats returns the size of a token's terms.
func (j *hyperJob) termFloats() int { return j.slices * j.panels * panel.Rows }

type logitTerms hyperJob

func (j *logitTerms) Do(_, lo, hi int) {
	runs, stride := ceilDiv(j.x.N, hyperTokens), (*hyperJob)(j).termFloats()
	for i := lo; i < hi; i++ {
		slice, token := i/runs, i%runs*hyperTokens
		first, tokens := slice*j.sliceBlocks, min(hyperTokens, j.x.N-token)
		x := j.factor.x.from(token)
		for p := range j.panels {
			out := j.terms[token*stride+(slice*j.panels+p)*panel.Rows:]
			j.Multiply(out, stride, j.panel(p)[first*j.BlockBytes():], x.data[first*j.InputBytes():], x.stride, min(j.sliceBlocks, j.blocks-first), tokens)
			j.rescale(out, stride, tokens)
		}
	}
}

type collapseJob hyperJob

func (j *collapseJob) Do(worker, lo, hi int) {
	n, logits := j.Streams, j.workspace(worker, j.Biases.Len)
	for t := lo; t < hi; t++ {
		j.logitsOf(logits, t)
		for s, logit := range logits[:n] {
			logits[s] = sigmoidOf(logit) + j.Epsilon
		}
		j.weighted.Sum(j.y.Row(t), j.x.Row(t), logits[:n], j.y.Width)
		if j.mixing.Width == 0 {
			continue
		}
		writes, matrix, mixing := logits[n:2*n], logits[2*n:], j.mixing.Row(t)
		j.balance(matrix)
		for to := range n {
			for from := range n {
				mixing[to*(n+1)+from] = matrix[from*n+to]
			}
			mixing[to*(n+1)+n] = 2 * sigmoidOf(writes[to])
		}
	}
}

func (j *collapseJob) logitsOf(logits []float32, token int) {
	size := (*hyperJob)(j).termFloats()
	x, terms, scales := j.x.Row(token), j.terms[token*size:][:size], floatsOf(j.Scales)
	factor := j.inverseRootMeanSquare(x, j.NormEpsilon)
	for i, bias := range floatsOf(j.Biases) {
		var sum float32
		for at := i; at < len(terms); at += padded(len(logits)) {
			sum += terms[at]
		}
		logits[i] = sum*factor*scales[min(i/j.Streams, len(scales)-1)] + bias
	}
}

// balance is Sinkhorn and Knopp's: it divides rows and columns by their sums in turn, beginning with a softmax.
func (j *collapseJob) balance(matrix []float32) {
	n := j.Streams
	for first := 0; first < len(matrix); first += n {
		row := matrix[first:][:n]
		total := j.kernels.Exp(row, j.kernels.Max(row, -math.MaxFloat32))
		for i := range row {
			row[i] = row[i]/total + j.Epsilon
		}
	}
	divide := func(between, within int) {
		for line := range n {
			numbers, sum := matrix[line*between:], j.Epsilon
			for i := range n {
				sum += numbers[i*within]
			}
			for i := range n {
				numbers[i*within] /= sum
			}
		}
	}
	divide(1, n)
	for range j.Rounds - 1 {
		divide(n, 1)
		divide(1, n)
	}
}

// Expand implements [backend.HyperConnected].
func (d *Device) Expand(x, y, mixing backend.Rows) {
	j := &d.hyper
	j.Device, j.x, j.y, j.mixing = d, host(x), host(y), host(mixing)
	d.pool.Run(x.N, grain(j.x), (*expandJob)(j))
}

type expandJob hyperJob

func (j *expandJob) Do(worker, lo, hi int) {
	const columns = 512 // of each stream, which stay in the first cache together
	width, n := j.y.Width, j.x.Width/j.y.Width
	before := j.workspace(worker, (n+1)*columns)
	for t := lo; t < hi; t++ {
		x, mixing := j.x.Row(t), j.mixing.Row(t)
		for first := 0; first < width; first += columns {
			some := min(columns, width-first)
			for s := range n {
				copy(before[s*columns:], x[s*width+first:][:some])
			}
			copy(before[n*columns:], j.y.Row(t)[first:][:some])
			for s := range n {
				j.weighted.Sum(x[s*width+first:][:some], before, mixing[s*(n+1):][:n+1], columns)
			}
		}
	}
}
