// Package kernel launches a GPU's kernels, singly or as a graph. It knows nothing
// of ranks, so the engine may import it.
package kernel

import (
	"context"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/goclust/goclust/internal/cuda/driver"
)

// A Runner launches the kernels of one module in order, on a stream of its own.
type Runner struct {
	api    *driver.Bound
	module driver.Module
	stream driver.Stream
}

// Load has the driver compile PTX, which it caches on disk. The CUcontext must
// outlast every use of the Runner.
func Load(cuContext uintptr, ptx []byte) (*Runner, error) {
	api, err := driver.Load()
	if err != nil {
		return nil, err
	}
	r := &Runner{api: &driver.Bound{API: api, Context: driver.Context(cuContext)}}
	if r.module, err = r.api.LoadModule(ptx); err != nil {
		return nil, err
	}
	if err := r.api.Do(func() driver.Result { return api.StreamCreate(&r.stream, driver.StreamNonBlocking) }); err != nil {
		_ = r.api.Do(r.unload) // the first failure says more
		return nil, err
	}
	return r, nil
}

func (r *Runner) unload() driver.Result { return r.api.ModuleUnload(r.module) }

// Close waits for the kernels that are running, and makes later calls fail.
func (r *Runner) Close() error {
	defer r.api.End()
	return r.api.Do(
		func() driver.Result { return r.api.StreamSynchronize(r.stream) },
		func() driver.Result { return r.api.StreamDestroy(r.stream) },
		r.unload)
}

// Stream returns the CUstream.
func (r *Runner) Stream() uintptr { return uintptr(r.stream) }

// FreeMemory returns the bytes of the GPU's memory that no process holds.
func (r *Runner) FreeMemory() (uint64, error) {
	var free, total uint64
	err := r.api.Do(func() driver.Result { return r.api.MemGetInfo(&free, &total) })
	return free, err
}

// Wait waits for the kernels launched so far. If ctx ends first, they go on.
func (r *Runner) Wait(ctx context.Context) error {
	if wait := r.api.Pending(r.Stream()); wait != nil {
		return wait(ctx)
	}
	return nil
}

// A Function is a kernel of a Runner.
type Function struct {
	name   string
	handle driver.Function
}

// Find returns a kernel that is declared extern "C".
func (r *Runner) Find(name string) (*Function, error) {
	handle, err := r.api.Function(r.module, name)
	if err != nil {
		return nil, err
	}
	return &Function{name, handle}, nil
}

// Dim is the size of a grid in blocks. A Y or Z of 0 stands for 1.
type Dim struct{ X, Y, Z int }

// Launch queues a kernel. Each argument must be laid out as its parameter is,
// which the driver cannot check.
func (r *Runner) Launch(f *Function, grid Dim, threads int, args ...any) error {
	params := make([]unsafe.Pointer, len(args)+1)
	for i, arg := range args {
		place := reflect.New(reflect.TypeOf(arg))
		place.Elem().Set(reflect.ValueOf(arg))
		params[i] = place.UnsafePointer()
	}
	err := r.api.Do(func() driver.Result {
		return r.api.LaunchKernel(f.handle, uint32(grid.X), uint32(max(grid.Y, 1)), uint32(max(grid.Z, 1)),
			uint32(threads), 1, 1, 0, r.stream, &params[0], nil)
	})
	if err != nil {
		return fmt.Errorf("cannot launch kernel %s as %v blocks of %d threads: %w", f.name, grid, threads, err)
	}
	return nil
}
