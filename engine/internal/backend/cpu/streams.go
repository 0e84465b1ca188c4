package cpu

import (
	"math"

	"github.com/goclust/goclust/engine/internal/backend"
)

// A streamsJob has the operands of any operation on streams.
type streamsJob struct {
	*Device
	dst, x, gates rows
	weights       []float32
	width         int
	epsilon       float32
}

// NormStreams implements [backend.Streams].
func (d *Device) NormStreams(dst, x backend.Rows, weights backend.Vector, width int, epsilon float32) {
	d.streams = streamsJob{Device: d, dst: host(dst), x: host(x), weights: floatsOf(weights), width: width, epsilon: epsilon}
	d.pool.Run(x.N, grain(d.streams.x), (*normStreams)(&d.streams))
}

type normStreams streamsJob

func (j *normStreams) Do(_, lo, hi int) {
	for t := lo; t < hi; t++ {
		for at, n := 0, j.width; at < j.x.Width; at += n {
			j.normalise(j.dst.Row(t)[at:][:n], j.x.Row(t)[at:][:n], j.weights[at:][:n], j.epsilon)
		}
	}
}

// Blend implements [backend.Streams].
func (d *Device) Blend(dst, x, gates backend.Rows) {
	d.streams = streamsJob{Device: d, dst: host(dst), x: host(x), gates: host(gates)}
	d.pool.Run(x.N, grain(d.streams.x), (*blendStreams)(&d.streams))
}

type blendStreams streamsJob

func (j *blendStreams) Do(_, lo, hi int) {
	n := j.dst.Width
	for t := lo; t < hi; t++ {
		dst, x, gates := j.dst.Row(t), j.x.Row(t), j.gates.Row(t)
		clear(dst)
		for at := 0; at < len(x); at += n {
			for i, g := range gates[at:][:n] {
				dst[i] += x[at+i] * sigmoidOf(g) * float32(n) / float32(len(x))
			}
		}
	}
}

// Inject implements [backend.Streams].
func (d *Device) Inject(x, y, gates backend.Rows) {
	d.streams = streamsJob{Device: d, dst: host(x), x: host(y), gates: host(gates)}
	d.pool.Run(x.N, grain(d.streams.dst), (*injectStreams)(&d.streams))
}

type injectStreams streamsJob

func (j *injectStreams) Do(worker, lo, hi int) {
	n := j.x.Width
	term := j.workspace(worker, n)
	for t := lo; t < hi; t++ {
		for s := range j.dst.Width / n {
			factor, stream := float32(1), j.dst.Row(t)[s*n:][:n]
			if j.gates.Width > 0 {
				factor = 2 * sigmoidOf(j.gates.Row(t)[s])
			}
			copy(term, j.x.Row(t))
			j.kernels.ScaleAdd(term, stream, factor)
			copy(stream, term)
		}
	}
}

func sigmoidOf(x float32) float32 { return float32(1 / (1 + math.Exp(-float64(x)))) }
