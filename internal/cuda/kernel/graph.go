package kernel

import (
	"errors"
	"fmt"

	"github.com/goclust/goclust/internal/cuda/driver"
)

// A Graph is a recorded run of kernels, which costs the host one launch. It must
// be closed before its Runner.
type Graph struct {
	runner *Runner
	handle driver.GraphExec
}

// Record makes a Graph of what launch queues, and runs none of it. launch must
// not wait for r. A driver before CUDA 11.4 gives [errors.ErrUnsupported].
func (r *Runner) Record(launch func() error) (*Graph, error) {
	api := r.api
	if api.GraphInstantiate == nil {
		return nil, fmt.Errorf("graphs need a driver for CUDA 11.4: %w", errors.ErrUnsupported)
	}
	if err := api.Do(func() driver.Result { return api.StreamBeginCapture(r.stream, driver.CaptureModeRelaxed) }); err != nil {
		return nil, err
	}
	failure := launch()
	g := &Graph{runner: r}
	var recorded driver.Graph
	err := api.Do(
		func() driver.Result { return api.StreamEndCapture(r.stream, &recorded) },
		func() driver.Result {
			defer func() { _ = api.GraphDestroy(recorded) }() // the instance does not need it
			if failure != nil {
				return driver.Success
			}
			return api.GraphInstantiate(&g.handle, recorded, 0)
		})
	if err = errors.Join(failure, err); err != nil {
		return nil, err
	}
	return g, nil
}

// Launch queues the kernels on the Runner that recorded them.
func (g *Graph) Launch() error {
	api := g.runner.api
	return api.Do(func() driver.Result { return api.GraphLaunch(g.handle, g.runner.stream) })
}

// Close frees g.
func (g *Graph) Close() error {
	api := g.runner.api
	return api.Do(func() driver.Result { return api.GraphExecDestroy(g.handle) })
}
