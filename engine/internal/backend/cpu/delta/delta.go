// Package delta holds the single-threaded kernels of the gated delta net, the
// recurrent layer of Qwen3.5. No call allocates.
package delta

// Kernels are the kernels for one instruction set.
type Kernels struct {
	Name string
}

// All returns the kernels that this CPU can run, the fastest first and plain Go last.
func All() []*Kernels { return []*Kernels{{Name: "Go"}} }

// Rows are rows of floats, Stride apart.
type Rows struct {
	Data   []float32
	Stride int
}

func (r Rows) row(i, width int) []float32 { return r.Data[i*r.Stride:][:width] }
