package cpu

import "github.com/goclust/goclust/engine/internal/backend"

// LayerNorm implements [backend.Encoding].
func (d *Device) LayerNorm(dst, x backend.Rows, weights, bias backend.Vector, epsilon float32) {
	j := &layerNormJob{d, host(dst), host(x), floatsOf(weights), floatsOf(bias), epsilon}
	d.pool.Run(x.N, grain(j.x), j)
}

type layerNormJob struct {
	*Device
	dst, x        rows
	weights, bias []float32
	epsilon       float32
}

func (j *layerNormJob) Do(_, lo, hi int) {
	for t := lo; t < hi; t++ {
		dst, x := j.dst.Row(t), j.x.Row(t)
		var sum float32
		for _, v := range x {
			sum += v
		}
		mean := sum / float32(len(x))
		for i, v := range x {
			dst[i] = v - mean
		}
		j.normalise(dst, dst, j.weights, j.epsilon)
		if len(j.bias) > 0 {
			j.kernels.ScaleAdd(dst, j.bias, 1)
		}
	}
}
