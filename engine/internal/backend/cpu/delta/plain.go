package delta

import "math"

var plainKernels = Kernels{Name: "Go", lanes: 1, convolve: convolveGo, recur: recurGo, scan: scanGo}

// convolveGo convolves len(dst) channels of one token, and shifts it into the history.
func convolveGo(dst, x, history, weights, bias []float32, historyStride, weightStride, taps, activated int) {
	for c := range dst {
		input := x[c]
		sum := input * weights[(taps-1)*weightStride+c]
		for tap := taps - 2; tap >= 0; tap-- {
			slot := &history[tap*historyStride+c]
			input, *slot = *slot, input
			sum += input * weights[tap*weightStride+c]
		}
		if len(bias) > 0 {
			sum += bias[c]
		}
		if activated != 0 {
			sum /= 1 + float32(math.Exp(float64(-sum)))
		}
		dst[c] = sum
	}
}

// recurGo multiplies a panel by a factor, takes it through a chunk's tokens one by
// one, and replaces their values by their outputs.
func recurGo(to, from, keys, queries, values, gates []float32, keyDim, stride, tokens int, factor float32) {
	for i, x := range from {
		to[i] = x * factor
	}
	for at := 0; at < tokens*stride; at += stride {
		key, value, scale := keys[at:][:keyDim], (*blockRow)(values[at:]), gates[at]
		update := product(to, key)
		for j, recalled := range update {
			update[j] = gates[at+1] * (value[j] - scale*recalled)
		}
		for i, x := range key {
			rowOf(to, i).addScaled(x, &update)
		}
		for j, sum := range product(to, queries[at:][:keyDim]) {
			value[j] = scale * sum
		}
	}
}

// scanGo takes one panel through the tokens, and multiplies their values by their steps.
func scanGo(to, from, keys, values, results, factors []float32, rows, keyStride, stride, tokens int) {
	copy(to, from)
	for t := range tokens {
		key, query := keys[t*keyStride:][:rows], keys[t*keyStride+rows:]
		value, result := (*blockRow)(values[t*stride:]), (*blockRow)(results[t*stride:])
		decay, step, skip := factors[t*stride], factors[t*stride+1], factors[t*stride+2]
		for j, x := range value {
			value[j], result[j] = step*x, skip*x
		}
		for i, x := range key {
			row := rowOf(to, i)
			for j := range row {
				row[j] = decay*row[j] + x*value[j]
			}
			result.addScaled(query[i], row)
		}
	}
}

// A blockRow is a row of a panel.
type blockRow [blockSize]float32

func rowOf(panel []float32, i int) *blockRow { return (*blockRow)(panel[i*blockSize:]) }

func (r *blockRow) addScaled(scale float32, x *blockRow) {
	for j := range r {
		r[j] += scale * x[j]
	}
}

// product multiplies a vector by a panel.
func product(panel, vector []float32) (sum blockRow) {
	for i, x := range vector {
		sum.addScaled(x, rowOf(panel, i))
	}
	return sum
}
