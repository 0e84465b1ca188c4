// Package delta holds the single-threaded kernels of recurrent layers: the gated delta
// net, Mamba-2, and the short convolution that comes before both. No call allocates.
package delta

//go:generate go run ../gen

// Kernels are the kernels for one instruction set. plain.go says what each does.
type Kernels struct {
	Name string

	lanes    int // convolve takes a multiple of this many channels
	convolve func(dst, x, history, weights, bias []float32, historyStride, weightStride, taps, activated int)
	recur    func(to, from, keys, queries, values, gates []float32, keyDim, stride, tokens int, factor float32)
	scan     func(to, from, keys, values, results, factors []float32, rows, keyStride, stride, tokens int)
}

// All returns the kernels that this CPU can run, the fastest first and plain Go last.
func All() []*Kernels { return append(assemblyKernels(), &plainKernels) }

// Rows are rows of floats, Stride apart.
type Rows struct {
	Data   []float32
	Stride int
}

func (r Rows) row(i, width int) []float32 { return r.Data[i*r.Stride:][:width] }

func (r Rows) number(i int) float32 { return r.Data[i*r.Stride] }
