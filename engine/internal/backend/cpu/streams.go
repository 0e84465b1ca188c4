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
		terms := j.gates.Row(t)
		j.weighted.Gate(terms, j.x.Row(t), terms)
		j.weighted.Sum(j.dst.Row(t), terms, ones[:len(terms)/n], n)
	}
}

// Inject implements [backend.Streams].
func (d *Device) Inject(x, y, gates backend.Rows) {
	d.streams = streamsJob{Device: d, dst: host(x), x: host(y), gates: host(gates)}
	d.pool.Run(x.N, grain(d.streams.dst), (*injectStreams)(&d.streams))
}

type injectStreams streamsJob

func (j *injectStreams) Do(_, lo, hi int) {
	n := j.x.Width
	for t := lo; t < hi; t++ {
		for s := range j.dst.Width / n {
			factor, stream := float32(1), j.dst.Row(t)[s*n:][:n]
			if j.gates.Width > 0 {
				factor = 2 * sigmoidOf(j.gates.Row(t)[s])
			}
			j.weighted.AddMultiple(stream, j.x.Row(t), factor)
		}
	}
}

// Recall implements [backend.Streams].
func (d *Device) Recall(x, keys, value backend.Rows) {
	d.streams = streamsJob{Device: d, dst: host(x), x: host(value), gates: host(keys)}
	d.pool.Run(x.N, grain(d.streams.dst), (*recallStreams)(&d.streams))
}

type recallStreams streamsJob

func (j *recallStreams) Do(_, lo, hi int) {
	const leastScore = 1e-6
	n := j.x.Width
	for t := lo; t < hi; t++ {
		for at := 0; at < j.dst.Width; at += n {
			stream, score := j.dst.Row(t)[at:][:n], 0.0
			for i, k := range j.gates.Row(t)[at:][:n] {
				score += float64(k * stream[i])
			}
			if score != 0 {
				score = math.Copysign(math.Sqrt(max(leastScore, math.Abs(score)/math.Sqrt(float64(n)))), score)
			}
			clear(stream)
			j.weighted.AddMultiple(stream, j.x.Row(t), sigmoidOf(float32(score)))
		}
	}
}

func sigmoidOf(x float32) float32 { return float32(1 / (1 + math.Exp(-float64(x)))) }
