package weighted

import "math"

var plainKernels = Kernels{Name: "Go", lanes: 1, sum: plainSum(float32(math.Inf(-1))), sumPositive: plainSum(0), gate: gateGo, addMultiple: addMultipleGo}

func gateGo(dst, x, gates []float32) {
	for i := range dst {
		dst[i] = x[i] / (1 + float32(math.Exp(float64(-gates[i]))))
	}
}

func addMultipleGo(dst, x []float32, factor float32) {
	for i := range dst {
		dst[i] += x[i] * factor
	}
}

func plainSum(floor float32) func(dst, rows, weights []float32, stride int) {
	return func(dst, rows, weights []float32, stride int) {
		for i := range dst {
			var sum float32
			for r, weight := range weights {
				sum += weight * max(floor, rows[r*stride+i])
			}
			dst[i] = sum
		}
	}
}
