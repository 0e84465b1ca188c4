package weighted

import "math"

var plainKernels = Kernels{Name: "Go", lanes: 1, sum: plainSum(float32(math.Inf(-1))), sumPositive: plainSum(0)}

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
