package rowwise

import "math"

var plainKernels = Kernels{Name: "Go", lanes: 1, gelu: geluGo, moments: momentsGo, standardise: standardiseGo}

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
