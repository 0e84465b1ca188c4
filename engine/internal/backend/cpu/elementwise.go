package cpu

import "github.com/goclust/goclust/engine/internal/backend"

// Scale implements [backend.Elementwise].
func (d *Device) Scale(x backend.Rows, factor float32) { scale(host(x).Data, factor) }

func scale(x []float32, factor float32) {
	for i := range x {
		x[i] *= factor
	}
}

// Modulate implements [backend.Elementwise].
func (d *Device) Modulate(x backend.Rows, column int, gate backend.Rows, a backend.Activation) {
	d.modulate = modulateJob{d, host(x), host(gate), column, a}
	d.pool.Run(x.N, grain(d.modulate.x), &d.modulate)
}

type modulateJob struct {
	*Device
	x, gate    rows
	column     int
	activation backend.Activation
}

func (j *modulateJob) Do(_, lo, hi int) {
	for t := lo; t < hi; t++ {
		x, gate := j.x.Row(t)[j.column:], j.gate.Row(t)
		if len(gate) != 1 {
			j.apply(x[:len(gate)], gate)
			continue
		}
		factor := [1]float32{1}
		j.apply(factor[:], gate)
		scale(x, factor[0])
	}
}

func (j *modulateJob) apply(x, gate []float32) {
	if j.activation != backend.Sigmoid {
		j.activateTimes(j.activation, x, gate, x)
		return
	}
	const largestExponent = 80 // that a float32 holds the result of
	for i, g := range gate {
		gate[i] = -g
		if -g > largestExponent {
			gate[i] = largestExponent
		}
	}
	j.kernels.Exp(gate, 0)
	for i, e := range gate[:len(x)] {
		x[i] /= 1 + e
	}
}
