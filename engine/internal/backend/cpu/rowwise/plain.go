package rowwise

import "math"

var plainKernels = Kernels{Name: "Go", lanes: 1, gelu: geluGo, moments: momentsGo, standardise: standardiseGo, weigh: weighGo, mix: mixGo}

func geluGo(x []float32) {
	for i, v := range x {
		x[i] = v * float32(math.Erfc(-float64(v)/math.Sqrt2)/2)
	}
}

// momentsGo sets two vectors to the sums, lane by lane, of x less a centre and of its square.
func momentsGo(sums, x []float32, centre float32) {
	var sum, squares float32
	for _, v := range x {
		sum += v - centre
		squares += (v - centre) * (v - centre)
	}
	sums[0], sums[1] = sum, squares
}

func standardiseGo(dst, x, weights, bias []float32, mean, factor float32) {
	for i := range dst {
		dst[i] = (x[i]-mean)*factor*weights[i] + bias[i]
	}
}

// weighGo turns the scores of some keys into weights, and updates a Softmax.
func weighGo(scores, state []float32, keys int) {
	exp := func(x float32) float32 { return float32(math.Exp(float64(x))) }
	for q, before := range state[:Queries] {
		largest := before
		for k := range keys {
			largest = max(largest, scores[k*ScoreStride+q])
		}
		shrinkage := exp(before - largest)
		sum := state[Queries+q] * shrinkage
		for k := range keys {
			scores[k*ScoreStride+q] = exp(scores[k*ScoreStride+q] - largest)
			sum += scores[k*ScoreStride+q]
		}
		state[q], state[Queries+q], state[2*Queries+q] = largest, sum, shrinkage
	}
}

// mixGo multiplies each query's strip by before, adds the values under its weights, and multiplies by after.
func mixGo(dst, weights, values, before, after []float32, keys int) {
	for q := range Queries {
		for i := range Strip {
			sum := dst[q*Strip+i] * before[q]
			for k := range keys {
				sum += weights[k*ScoreStride+q] * values[k*Strip+i]
			}
			dst[q*Strip+i] = sum * after[q]
		}
	}
}
