package delta

// convolveSpan is how many channels go through all the tokens together, so
// that their weights and history stay in the nearest cache.
const convolveSpan = 512

// A Filter is a causal convolution that treats each channel by itself.
type Filter struct {
	Channels, Taps int
	Weights        Rows      // one for each tap, the oldest first
	Bias           []float32 // or nil
	Linear         bool      // or else SiLU follows
}

// Convolve applies a filter to n tokens. history has the Taps-1 inputs before the
// first token, the oldest first, and is left with the last Taps-1. dst may be x.
func (k *Kernels) Convolve(dst, x, history Rows, f *Filter, n int) {
	activated := 1
	if f.Linear {
		activated = 0
	}
	for first := 0; first < f.Channels; {
		width := min(f.Channels-first, convolveSpan)
		convolve := convolveGo
		if width >= k.lanes {
			width -= width % k.lanes
			convolve = k.convolve
		}
		past, weights, bias := history.columns(first, width, f.Taps-1), f.Weights.columns(first, width, f.Taps), f.Bias
		if bias != nil {
			bias = bias[first:][:width]
		}
		for t := range n {
			convolve(dst.row(t, f.Channels)[first:][:width], x.row(t, f.Channels)[first:], past, weights, bias, history.Stride, f.Weights.Stride, f.Taps, activated)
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
