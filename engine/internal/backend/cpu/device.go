// Package cpu runs the operations of a transformer on this machine's cores.
// No operation allocates once its scratch space has grown to size.
package cpu

import (
	"context"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cores"
	"github.com/goclust/goclust/engine/internal/backend/cpu/delta"
	"github.com/goclust/goclust/engine/internal/backend/cpu/kernel"
	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
	"github.com/goclust/goclust/engine/internal/backend/cpu/pool"
	"github.com/goclust/goclust/engine/internal/backend/cpu/weighted"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
)

// A Device owns threads and memory. It runs one operation at a time.
type Device struct {
	Sizes
	kernels    *kernel.Set
	recurrence *delta.Kernels
	weighted   *weighted.Kernels
	pool       *pool.Pool
	arena      offheap.Arena
	buffers    map[backend.Address][]byte
	router     backend.Router
	scratch    [][]float32 // one for each worker

	// Jobs live here so that handing one to the pool allocates nothing.
	inputs     inputs
	project    projectJob
	gated      gatedJob
	norm       normJob
	add        addJob
	store      storeJob
	attend     attendJob
	modulate   modulateJob
	pager      pager
	wave       wave
	delta      deltaJob
	hyper      hyperJob
	compress   compressJob
	rank       rankJob
	compressed compressedJob
	streams    streamsJob
	sparse     sparseHead
	choosing   chooseJob

	convolution convolutionJob
	mamba       mambaJob
	latent      latentJob
	heads       headsJob
	groupNorm   groupNormJob
}

// Sizes is the [backend.Sizes] of every Device.
type Sizes struct{}

// New returns a device that uses the fastest kernels that this CPU has.
func New(threads int) *Device {
	return &Device{
		kernels: kernel.Sets()[0], recurrence: delta.All()[0], weighted: weighted.All()[0], pool: pool.New(threads, cores.Fast(threads)),
		buffers: map[backend.Address][]byte{}, scratch: make([][]float32, threads),
	}
}

// Kernels names the instruction set that devices use.
func Kernels() string { return kernel.Sets()[0].Name }

// Begin has nothing to do, as each operation runs at once.
func (*Device) Begin() {}

// Finish has nothing to wait for. Only reading experts can fail.
func (d *Device) Finish(context.Context) error { return d.pager.err }

// Result returns x itself, which the caller may change.
func (d *Device) Result(_ context.Context, x backend.Rows) (backend.HostRows, error) {
	return host(x), d.pager.err
}

// Rest stops the threads from spinning, until the next operation.
func (d *Device) Rest() { d.pool.Rest() }

// Close also frees the threads.
func (d *Device) Close() {
	d.pool.Close()
	d.arena.Free()
	for _, b := range d.buffers {
		offheap.Unmap(b)
	}
	clear(d.buffers)
}

// enlist gives slow cores a part in the jobs from now on, if arithmetic and not
// memory limits the product of m and so many tokens.
func (d *Device) enlist(m *Matrix, tokens int) { d.pool.UseReserve(tokens >= 4 || m.Coding != nil) }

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
