// Package cpu runs the operations of a transformer on this machine's cores.
// No operation allocates once its scratch space has grown to size.
package cpu

import (
	"github.com/goclust/goclust/engine/internal/backend/cpu/kernel"
	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
	"github.com/goclust/goclust/engine/internal/backend/cpu/pool"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
)

// A Device owns threads and memory. It runs one operation at a time.
type Device struct {
	kernels *kernel.Set
	pool    *pool.Pool
	arena   offheap.Arena
	scratch [][]float32 // one for each worker

	// Jobs live here so that handing one to the pool allocates nothing.
	inputs  [panel.Families]input
	project projectJob
	gated   gatedJob
	norm    normJob
	add     addJob
	store   storeJob
	attend  attendJob
}

// New returns a device that uses the fastest kernels that this CPU has.
func New(threads int) *Device {
	return &Device{kernels: kernel.Sets()[0], pool: pool.New(threads), scratch: make([][]float32, threads)}
}

// Kernels names the instruction set that devices use.
func Kernels() string { return kernel.Sets()[0].Name }

// Close frees the threads, and every matrix and all rows made on the device.
func (d *Device) Close() {
	d.pool.Close()
	d.arena.Free()
}

// workspace returns n floats that only this worker uses.
func (d *Device) workspace(worker, n int) []float32 {
	d.scratch[worker] = resize(d.scratch[worker], n)
	return d.scratch[worker]
}

func resize[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	return s[:n]
}

// padded rounds a width up to whole panels.
func padded(n int) int { return panel.Count(n) * panel.Rows }
