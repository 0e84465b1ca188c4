package delta

// convolveSpan is how many channels go through all the tokens together, so
// that their weights and history stay in the nearest cache.
const convolveSpan = 512

// Convolve applies a causal depthwise convolution, then SiLU, to n tokens.
// weights has a row for each tap, the oldest first. history has the taps-1
// inputs before the first token, the oldest first, and is left with the last
// taps-1. dst may be x.
func (k *Kernels) Convolve(dst, x, history, weights Rows, n, channels, taps int) {
	for first := 0; first < channels; {
		width := min(channels-first, convolveSpan)
		convolve := convolveGo
		if width >= k.lanes {
			width -= width % k.lanes
			convolve = k.convolve
		}
		past, w := history.columns(first, width, taps-1), weights.columns(first, width, taps)
		for t := range n {
			convolve(dst.row(t, channels)[first:][:width], x.row(t, channels)[first:], past, w, history.Stride, weights.Stride, taps)
		}
		first += width
	}
}

// columns returns what spans some columns of n rows. It checks the bounds, as assembly does not.
func (r Rows) columns(first, width, n int) []float32 {
	if n == 0 {
		return nil
	}
	return r.Data[first:][:(n-1)*r.Stride+width]
}
