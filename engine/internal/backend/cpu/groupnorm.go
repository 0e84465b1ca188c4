package cpu

import (
	"math"

	"github.com/goclust/goclust/engine/internal/backend"
)

// NormGroups implements [backend.Scanner].
func (d *Device) NormGroups(x backend.Rows, column int, weights backend.Vector, size int, epsilon float32) {
	d.groupNorm = groupNormJob{d, host(x), floatsOf(weights), column, size, epsilon}
	d.pool.Run(x.N, grain(d.groupNorm.x), &d.groupNorm)
}

type groupNormJob struct {
	*Device
	x            rows
	weights      []float32
	column, size int
	epsilon      float32
}

func (j *groupNormJob) Do(_, lo, hi int) {
	for t := lo; t < hi; t++ {
		for at := 0; at < len(j.weights); at += j.size {
			x := j.x.Row(t)[j.column+at:][:j.size]
			j.normalise(x, x, j.weights[at:], j.epsilon)
		}
	}
}

// StartNorm implements [backend.Scanner].
func (d *Device) StartNorm(sum, x backend.Rows, weights backend.Vector) {
	clear(host(sum).Data)
	for t := range x.N {
		row := host(x).Row(t)
		host(sum).Row(t)[sum.Width-1] = d.kernels.SumSquares(row)
		d.kernels.Weigh(row, row, floatsOf(weights), 1)
	}
}

// EndNorm implements [backend.Scanner].
func (d *Device) EndNorm(dst, sum backend.Rows, size int, epsilon float32) {
	for t := range dst.N {
		row, terms := host(dst).Row(t), host(sum).Row(t)
		copy(row, terms)
		scale(row, float32(1/math.Sqrt(float64(terms[sum.Width-1]/float32(size)+epsilon))))
	}
}
