package gpu

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"

	"github.com/goclust/goclust/internal/cuda/kernel"
)

// Operations only queue their kernels, until something needs a result. That lets
// one fuse with the one before. And since all that changes between steps is in the
// table, each step of decoding queues the very same list, which becomes a graph.

type launch struct {
	function *kernel.Function
	grid     kernel.Dim
	threads  int
	arg      any // a struct of args.go
}

// A routine is a list of launches that has been seen before.
type routine struct {
	seen     int
	launches []launch
	graph    *kernel.Graph
}

const (
	recordAt     = 3 // sightings; recording costs several runs
	leastToGraph = 3 // launches
	mostRoutines = 4096
)

var seed = maphash.MakeSeed()

func (p *processor) queue(name string, grid kernel.Dim, threads int, arg any) {
	p.queued = append(p.queued, launch{p.kernels[name], grid, threads, arg})
}

// last returns the argument of the latest launch, if that is still queued.
func last[T any](p *processor) (arg T, l *launch) {
	if n := len(p.queued); n > 0 {
		if arg, ok := p.queued[n-1].arg.(T); ok {
			return arg, &p.queued[n-1]
		}
	}
	return arg, nil
}

// flush sets the GPU to work on the queue.
func (p *processor) flush(ctx context.Context) {
	defer func() { p.queued = p.queued[:0] }()
	p.sendTable(ctx)
	if p.err != nil {
		return
	}
	if graph := p.graphOfQueue(); graph != nil {
		p.fail(graph.Launch())
	} else if p.err == nil {
		p.fail(p.launchEach())
	}
}

func (p *processor) launchEach() error {
	for _, l := range p.queued {
		if err := p.runner.Launch(l.function, l.grid, l.threads, l.arg); err != nil {
			return err
		}
	}
	return nil
}

// graphOfQueue returns nil unless the queue is worth a graph, and the driver has them.
func (p *processor) graphOfQueue() *kernel.Graph {
	if len(p.queued) < leastToGraph || p.noGraphs {
		return nil
	}
	var h maphash.Hash
	h.SetSeed(seed)
	for _, l := range p.queued {
		maphash.WriteComparable(&h, l)
	}
	r := p.routines[h.Sum64()]
	if r == nil {
		if len(p.routines) == mostRoutines {
			p.forgetRoutines()
		}
		r = new(routine)
		p.routines[h.Sum64()] = r
	}
	r.seen++
	if r.seen == recordAt {
		var err error
		if r.graph, err = p.runner.Record(p.launchEach); err == nil {
			r.launches = slices.Clone(p.queued)
		}
		// If it is a launch that failed, it will fail again.
		p.noGraphs = errors.Is(err, errors.ErrUnsupported)
	}
	if !slices.Equal(r.launches, p.queued) {
		return nil
	}
	return r.graph
}

func (p *processor) forgetRoutines() {
	for _, r := range p.routines {
		if r.graph != nil {
			p.fail(r.graph.Close())
		}
	}
	clear(p.routines)
}

func (p *processor) Finish(ctx context.Context) error {
	p.flush(ctx)
	if p.err == nil {
		p.fail(p.runner.Wait(ctx))
	}
	return p.err
}
