//go:build !race

package control

const slowness = 1
