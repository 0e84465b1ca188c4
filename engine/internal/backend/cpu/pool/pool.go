// Package pool spreads short loops over threads that stay awake between them.
// A decode step runs hundreds of loops of some microseconds each, and waking
// a sleeping thread takes longer than that.
package pool

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/internal/sys/machine"
)

// A Job is a loop. Do runs its iterations from lo up to hi; no two calls that
// overlap in time have the same worker number.
type Job interface{ Do(worker, lo, hi int) }

const (
	spinsPerYield = 2000
	awakeFor      = 5 * time.Millisecond // longer than an allreduce on a slow link
)

// A Pool runs one job at a time.
type Pool struct {
	// claim holds the job's number, then its next free iteration, in 32 bits
	// each. The number keeps a late worker from claiming in the wrong job.
	claim    atomic.Uint64
	n, grain atomic.Int64
	job      Job
	_        [64]byte
	pending  atomic.Int64 // iterations not yet finished
	_        [64]byte

	threads int
	asleep  atomic.Int32
	wake    chan struct{}
	closed  atomic.Bool
	rested  atomic.Uint64 // what claim was at the last Rest
	workers sync.WaitGroup
}

// noneFree is above any iteration.
const noneFree = 1<<32 - 1

// New starts a pool. The caller of Run is one of its threads.
func New(threads int) *Pool {
	p := &Pool{threads: threads, wake: make(chan struct{}, threads)}
	for w := 1; w < threads; w++ {
		p.workers.Go(func() { p.serve(w) })
	}
	return p
}

// Threads returns the number of workers.
func (p *Pool) Threads() int { return p.threads }

// Close ends the pool's threads.
func (p *Pool) Close() {
	p.closed.Store(true)
	close(p.wake)
	p.workers.Wait()
}

// Rest lets the threads sleep at once, until the next job. Another pool needs the cores.
func (p *Pool) Rest() { p.rested.Store(p.claim.Load()) }

// Run does n iterations of a job, in pieces that are multiples of grain. It
// waits for the work and not for the workers, so a thread that has lost its
// core between jobs delays nothing.
func (p *Pool) Run(n, grain int, job Job) {
	if n <= grain || p.threads == 1 {
		if n > 0 {
			job.Do(0, 0, n)
		}
		return
	}
	last := p.claim.Or(noneFree) | noneFree
	p.job = job
	p.n.Store(int64(n))
	p.grain.Store(int64(grain))
	p.pending.Store(int64(n))
	p.claim.Store(last + 1)
	for range p.asleep.Load() {
		select {
		case p.wake <- struct{}{}:
		default:
		}
	}
	for p.work(0) {
	}
	for spins := 1; p.pending.Load() > 0; spins++ {
		if spins%spinsPerYield == 0 {
			yield()
		}
	}
}

// work does one piece, if there is any. Pieces shrink toward the end of a job,
// so that threads read long runs of memory yet finish together.
func (p *Pool) work(worker int) bool {
	claim := p.claim.Load()
	lo, n, grain := int64(uint32(claim)), p.n.Load(), p.grain.Load()
	if lo >= n {
		return false
	}
	size := min(n-lo, max(1, (n-lo)/grain/int64(2*p.threads))*grain)
	if p.claim.CompareAndSwap(claim, claim+uint64(size)) {
		p.job.Do(worker, int(lo), int(lo+size))
		p.pending.Add(-size)
	}
	return true
}

func (p *Pool) serve(worker int) {
	var idleSince time.Time
	for spins := 1; !p.closed.Load(); spins++ {
		switch {
		case p.work(worker):
			spins, idleSince = 0, time.Time{}
		case spins%spinsPerYield != 0:
		case idleSince.IsZero():
			idleSince = time.Now()
		case time.Since(idleSince) < awakeFor && p.rested.Load() != p.claim.Load():
			yield()
		default:
			p.asleep.Add(1)
			if !p.work(worker) {
				<-p.wake
			}
			p.asleep.Add(-1)
			idleSince = time.Time{}
		}
	}
}

// yield lets other goroutines and other processes run: ranks and threads may
// well outnumber the cores.
func yield() {
	runtime.Gosched()
	machine.YieldCore()
}
