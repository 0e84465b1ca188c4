package cpu

import (
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/rowwise"
)

var rowKernels = rowwise.All()[0]

// LayerNorm implements [backend.Encoding].
func (d *Device) LayerNorm(dst, x backend.Rows, weights, bias backend.Vector, epsilon float32) {
	j := &layerNormJob{d, host(dst), host(x), floatsOf(weights), floatsOf(bias), epsilon}
	if bias.Len == 0 {
		j.bias = make([]float32, x.Width)
	}
	d.pool.Run(x.N, grain(j.x), j)
}

type layerNormJob struct {
	*Device
	dst, x        rows
	weights, bias []float32
	epsilon       float32
}

func (j *layerNormJob) Do(worker, lo, hi int) {
	scratch := (*rowwise.Scratch)(j.workspace(worker, len(rowwise.Scratch{})))
	for t := lo; t < hi; t++ {
		rowKernels.LayerNorm(j.dst.Row(t), j.x.Row(t), j.weights, j.bias, j.epsilon, scratch)
	}
}
