package blend

import "math"

var plainKernels = Kernels{Name: "Go", lanes: 1, gate: gateGo, addMultiple: addMultipleGo, addPositive: addPositiveGo}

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

func addPositiveGo(dst, x []float32) {
	for i := range dst {
		dst[i] += max(0, x[i])
	}
}
