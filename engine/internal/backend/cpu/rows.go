package cpu

import (
	"math"

	"github.com/goclust/goclust/engine/internal/backend"
)

// Copy implements [backend.Device].
func (d *Device) Copy(dst, x backend.Rows) { copy(host(dst).Data, host(x).Data) }

// Write implements [backend.Device].
func (d *Device) Write(dst backend.Rows, vectors []float32) {
	for i := range dst.N {
		copy(host(dst).Row(i), vectors[i*dst.Width:])
	}
}

// grain returns how many rows are worth handing to another thread.
func grain(r rows) int { return 1 + 8192/(1+r.Width) }

// RMSNorm implements [backend.Device].
func (d *Device) RMSNorm(dst, x backend.Rows, weights backend.Vector, eps float32) {
	d.norm = normJob{d, host(dst), host(x), floatsOf(weights), eps}
	d.pool.Run(x.N, grain(d.norm.x), &d.norm)
}

type normJob struct {
	*Device
	dst, x  rows
	weights []float32
	eps     float32
}

func (j *normJob) Do(_, lo, hi int) {
	for t := lo; t < hi; t++ {
		for n, at := len(j.weights), 0; at < j.x.Width; at += n {
			j.normalise(j.dst.Row(t)[at:][:n], j.x.Row(t)[at:][:n], j.weights, j.eps)
		}
	}
}

func (d *Device) normalise(dst, x, weights []float32, eps float32) {
	d.kernels.Weigh(dst, x, weights, d.inverseRootMeanSquare(x, eps))
}

func (d *Device) inverseRootMeanSquare(x []float32, eps float32) float32 {
	mean := d.kernels.SumSquares(x)/float32(len(x)) + eps
	return float32(1 / math.Sqrt(float64(mean)))
}

// Cap implements [backend.Device].
func (d *Device) Cap(x backend.Rows, limit float32) { d.kernels.Cap(host(x).Data, limit) }

// AddBias implements [backend.Device].
func (d *Device) AddBias(dst backend.Rows, bias backend.Vector) {
	d.addRows(host(dst), rows{Data: floatsOf(bias), N: 1, Width: bias.Len})
}

// Add implements [backend.Device].
func (d *Device) Add(dst, x backend.Rows) { d.addRows(host(dst), host(x)) }

func (d *Device) addRows(dst, x rows) {
	d.add = addJob{d, dst, x}
	d.pool.Run(dst.N, grain(dst), &d.add)
}

type addJob struct {
	*Device
	dst, x rows
}

func (j *addJob) Do(_, lo, hi int) {
	for t := lo; t < hi; t++ {
		j.kernels.ScaleAdd(j.dst.Row(t), j.x.Row(t%j.x.N), 1)
	}
}
