// Package blend holds the single-threaded kernels that gate and sum vectors. Each takes as
// many numbers as dst has, and leaves to Go those beyond whole vectors. No call allocates.
package blend

//go:generate go run ../gen

// Kernels are the kernels for one instruction set. plain.go says what each does.
type Kernels struct {
	Name string

	lanes       int
	gate        func(dst, x, gates []float32)
	addMultiple func(dst, x []float32, factor float32)
	addPositive func(dst, x []float32)
}

// All returns the kernels that this CPU can run, the fastest first and plain Go last.
func All() []*Kernels { return append(assemblyKernels(), &plainKernels) }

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

// AddPositive adds x where it is positive.
func (k *Kernels) AddPositive(dst, x []float32) {
	n := k.whole(dst)
	if n > 0 {
		k.addPositive(dst[:n], x[:n])
	}
	addPositiveGo(dst[n:], x[n:])
}
