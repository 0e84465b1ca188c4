package cpu

import "github.com/goclust/goclust/engine/internal/backend"

// rotate sets dst to one head of a token of the batch, rotated and scaled. Both
// have the size of a head.
func rotate(r *backend.Rotation, dst, head []float32, token int, scale float32) {
	pairs := len(r.Freqs)
	cos, sin := r.Cos[token*pairs:][:pairs], r.Sin[token*pairs:][:pairs]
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
