package delta

import "math"

// Convolve applies a causal depthwise convolution, then SiLU, to n tokens.
// weights has a row for each tap, the oldest first. history has the taps-1
// inputs before the first token, the oldest first, and is left with the last
// taps-1. dst may be x.
func (k *Kernels) Convolve(dst, x, history, weights Rows, n, channels, taps int) {
	for t := range n {
		out := dst.row(t, channels)
		for c, newer := range x.row(t, channels) {
			sum := newer * weights.Data[(taps-1)*weights.Stride+c]
			for tap := taps - 2; tap >= 0; tap-- {
				slot := &history.Data[tap*history.Stride+c]
				newer, *slot = *slot, newer
				sum += newer * weights.Data[tap*weights.Stride+c]
			}
			out[c] = sum / (1 + float32(math.Exp(float64(-sum))))
		}
	}
}
