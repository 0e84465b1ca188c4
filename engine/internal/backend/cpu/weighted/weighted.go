// Package weighted adds up rows of floats under weights and gates.
package weighted

//go:generate go run ../gen

// Kernels are the kernels for one instruction set.
type Kernels struct {
	Name string

	lanes            int
	sum, sumPositive func(dst, rows, weights []float32, stride int)
	gate             func(dst, x, gates []float32)
	addMultiple      func(dst, x []float32, factor float32)
}

// All returns the kernels that this CPU can run, the fastest first and plain Go last.
func All() []*Kernels { return append(assemblyKernels(), &plainKernels) }

// Sum sets dst, whose length is a positive multiple of 16, to the sum of rows that lie stride
// apart, each times its weight. dst may be the first of them.
func (k *Kernels) Sum(dst, rows, weights []float32, stride int) {
	checkBounds(dst, rows, weights, stride)
	k.sum(dst, rows, weights, stride)
}

// SumPositive is Sum with 0 in place of the rows' negative numbers.
func (k *Kernels) SumPositive(dst, rows, weights []float32, stride int) {
	checkBounds(dst, rows, weights, stride)
	k.sumPositive(dst, rows, weights, stride)
}

// whole returns how many numbers assembly takes.
func (k *Kernels) whole(dst []float32) int { return len(dst) &^ (k.lanes - 1) }

// Gate sets dst, which may be either of the others, to x times the sigmoid of gates.
func (k *Kernels) Gate(dst, x, gates []float32) {
	n := k.whole(dst)
	if n > 0 {
		k.gate(dst[:n], x[:n], gates[:n])
	}
	gateGo(dst[n:], x[n:], gates[n:])
}

// AddMultiple adds x times a factor.
func (k *Kernels) AddMultiple(dst, x []float32, factor float32) {
	n := k.whole(dst)
	if n > 0 {
		k.addMultiple(dst[:n], x[:n], factor)
	}
	addMultipleGo(dst[n:], x[n:], factor)
}

func checkBounds(dst, rows, weights []float32, stride int) {
	_, _, _ = dst[(len(dst)-1)|15], weights[0], rows[(len(weights)-1)*stride+len(dst)-1]
}
