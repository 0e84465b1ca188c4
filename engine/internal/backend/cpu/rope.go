package cpu

import (
	"math"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
)

// A Rotation holds the rotary embedding's angles for the tokens of a batch.
// All layers share them.
type Rotation struct {
	checkpoint.Rope
	cos, sin []float32
}

// Seek computes the angles for a batch with tokens at these positions.
func (r *Rotation) Seek(positions []int) {
	n, pairs := len(positions), len(r.Freqs)
	r.cos, r.sin = resize(r.cos, n*pairs), resize(r.sin, n*pairs)
	for t, position := range positions {
		for i, freq := range r.Freqs {
			sin, cos := math.Sincos(float64(position) * freq)
			r.cos[t*pairs+i], r.sin[t*pairs+i] = float32(cos*r.Magnitude), float32(sin*r.Magnitude)
		}
	}
}

// Angles returns what Seek has computed, by token and then pair.
func (r *Rotation) Angles() (cos, sin []float32) { return r.cos, r.sin }

// apply sets dst to one head of a token of the batch, rotated and scaled. Both
// have the size of a head.
func (r *Rotation) apply(dst, head []float32, token int, scale float32) {
	pairs := len(r.Freqs)
	cos, sin := r.cos[token*pairs:][:pairs], r.sin[token*pairs:][:pairs]
	step, gap := 2, 1
	if r.Halves {
		step, gap = 1, pairs
	}
	for i, c := range cos {
		x, y := head[i*step]*scale, head[i*step+gap]*scale
		dst[i*step], dst[i*step+gap] = x*c-y*sin[i], x*sin[i]+y*c
	}
	for i := 2 * pairs; i < len(dst); i++ {
		dst[i] = head[i] * scale
	}
}
