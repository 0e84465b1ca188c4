package cpu

import (
	"math"

	"github.com/goclust/goclust/engine/internal/backend/offheap"
)

// Rows holds a vector of activations for each token of a batch. Each is padded
// with zeros to whole panels, which kernels read and write.
type Rows struct {
	Data     []float32
	N, Width int
}

// NewRows returns zeros. Rows take memory only once they are used.
func (d *Device) NewRows(n, width int) (Rows, error) {
	b, err := d.arena.Alloc(4 * n * padded(width))
	return Rows{offheap.As[float32](b), n, width}, err
}

func (r Rows) stride() int { return padded(r.Width) }

// Row returns one token's vector.
func (r Rows) Row(i int) []float32 { return r.Data[i*r.stride():][:r.Width] }

// First returns the first n rows.
func (r Rows) First(n int) Rows { return r.Slice(0, n) }

// Slice returns n rows from first on.
func (r Rows) Slice(first, n int) Rows {
	return Rows{r.Data[first*r.stride():][:n*r.stride()], n, r.Width}
}

// Copy copies rows, which may overlap.
func (d *Device) Copy(dst, x Rows) { copy(dst.Data, x.Data) }

// Write sets dst from plain vectors, one after another.
func (d *Device) Write(dst Rows, vectors []float32) {
	for i := range dst.N {
		copy(dst.Row(i), vectors[i*dst.Width:])
	}
}

// Read is the reverse of Write.
func (d *Device) Read(vectors []float32, x Rows) {
	for i := range x.N {
		copy(vectors[i*x.Width:], x.Row(i))
	}
}

// grain returns how many rows are worth handing to another thread.
func (r Rows) grain() int { return 1 + 8192/(1+r.Width) }

// RMSNorm sets dst to x over its root mean square, times weights. Where
// there are fewer weights than a row has, it does so for each head.
func (d *Device) RMSNorm(dst, x Rows, weights []float32, eps float32) {
	d.norm = normJob{d, dst, x, weights, eps}
	d.pool.Run(x.N, x.grain(), &d.norm)
}

type normJob struct {
	*Device
	dst, x  Rows
	weights []float32
	eps     float32
}

func (j *normJob) Do(_, lo, hi int) {
	for t := lo; t < hi; t++ {
		for n, at := len(j.weights), 0; at < j.x.Width; at += n {
			x := j.x.Row(t)[at:][:n]
			mean := j.kernels.SumSquares(x)/float32(n) + j.eps
			j.kernels.Weigh(j.dst.Row(t)[at:][:n], x, j.weights, float32(1/math.Sqrt(float64(mean))))
		}
	}
}

// Cap bounds x smoothly, to limit·tanh(x/limit).
func (d *Device) Cap(x Rows, limit float32) { d.kernels.Cap(x.Data, limit) }

// AddBias adds a vector to each row.
func (d *Device) AddBias(dst Rows, bias []float32) { d.Add(dst, Rows{bias, 1, len(bias)}) }

// Add adds x to dst.
func (d *Device) Add(dst, x Rows) {
	d.add = addJob{d, dst, x}
	d.pool.Run(dst.N, dst.grain(), &d.add)
}

type addJob struct {
	*Device
	dst, x Rows
}

func (j *addJob) Do(_, lo, hi int) {
	for t := lo; t < hi; t++ {
		j.kernels.ScaleAdd(j.dst.Row(t), j.x.Row(t%j.x.N), 1)
	}
}
