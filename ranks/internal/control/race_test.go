//go:build race

package control

// slowness stretches the limits on silence, as handshakes take far longer under the race detector.
const slowness = 2
