// Package p2p is the messaging beneath packages ranks and collectives: it
// matches sends with receives, and moves their frames over link.Conns.
//
// One mutex guards an Engine and all that belongs to it. Nothing blocks while
// it is held. Whichever goroutine waits for a request does the I/O itself
// (wait.go); a background goroutine takes over when none does (background.go).
// Unexported methods expect the mutex to be held, unless they say otherwise.
//
// A message starts in transfer.go or collective.go, leaves by send.go, arrives by
// receive.go and meets its receive in match.go. short.go is a quicker way along that
// path. GPUs and RDMA cards join it only through offload.go. started.go runs collectives
// in the background.
package p2p

import (
	"slices"
	"sync"

	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/messaging/trace"
)

// Job is what an Engine needs from the rank around it. It calls these methods
// with its mutex held, so they must not block or call back.
type Job interface {
	// Name returns a rank's name for people, such as "rank 2 (node3)".
	Name(rank int) string
	// Link returns the name of the link to another rank.
	Link(peer int) string
	// Fallback returns why that is not rdma, and the cure, if it might have been.
	Fallback(peer int) string
	// Connect asks for a later call of Engine.Attach for peer.
	Connect(peer int)
	// Unreachable reports that the connection to peer failed. Requests go on
	// waiting until Engine.Lose says who is to blame.
	Unreachable(peer int, err error)
	// Revoked asks for a call of Engine.Revoke on the other ranks.
	Revoked(group uint64, fault *Fault)
	// Explain returns the error that a user sees when op fails.
	Explain(op string, err error) error
}

// Options describe the rank that an Engine serves.
type Options struct {
	Job        Job
	Rank, Size int // every rank of the job is below Size, until a NewGroup holds a higher one

	// Window is how many bytes a peer may send ahead of the receives for them.
	// Every rank of a job must have the same. With 0, every send waits.
	Window int

	// Reserve is how many bytes more it may, in short messages. It too must be the same.
	Reserve int

	// YieldToGoroutines is set when what a request waits for is the work of other
	// goroutines in this process, which spinning would only hold up.
	YieldToGoroutines bool

	// RanksPerCore is how many ranks of the job share each core of this host.
	RanksPerCore int

	// Guest is set in the process of a program in another language.
	Guest bool

	Trace *trace.Recorder // nil unless the job is traced
}

// Window returns the usual Options.Window for a job, which bounds what all
// peers together can make a rank hold.
func Window(size int) int { return min(max((64<<20)/size, 128<<10), 8<<20) }

// Engine carries the messages of one rank.
type Engine struct {
	opts       Options
	eagerLimit int

	mu     sync.Mutex
	closed bool
	peers  []*peer // by rank in the job; nil until first used
	open   []*peer // those with a working connection
	groups map[uint64]*Group
	gone   map[int]*Fault // by rank in the job
	lastID uint64

	forgotten *peer // stands in peers for every rank that Forget has dropped

	offloading bool // some request or connection has had a use for an offload

	recorder recorder
	silent   silence
	released sync.Cond // an offload has let go of a group's memory

	spareRequests []*Request
	spareMessages messagePool

	driving    bool   // a caller is doing the I/O
	drives     uint64 // how many have
	turns      uint
	spinner    spinner // belongs to the caller that drives, with or without the mutex
	sweeping   watchList
	background background
	services   services

	strands int                // of collectives in the background, under way in all groups
	due     queue[*Collective] // those whose round is over
}

// New starts an Engine.
func New(opts Options) (*Engine, error) {
	e := &Engine{
		opts:       opts,
		eagerLimit: min(opts.Window/4, frame.MaxPayload),
		peers:      make([]*peer, opts.Size),
		groups:     make(map[uint64]*Group),
		gone:       make(map[int]*Fault),
	}
	e.spinner.perCore.Store(int64(max(opts.RanksPerCore, 1)))
	e.released.L = &e.mu
	if err := e.startBackground(); err != nil {
		return nil, err
	}
	return e, nil
}

// ShareCores replaces two of the Options, once other ranks have come.
func (e *Engine) ShareCores(ranksPerCore int, yieldToGoroutines bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.opts.RanksPerCore = ranksPerCore
	e.spinner.perCore.Store(int64(max(ranksPerCore, 1)))
	e.opts.YieldToGoroutines = e.opts.YieldToGoroutines || yieldToGoroutines
}

// Lose fails every group that holds a rank, now and later.
func (e *Engine) Lose(rank int, fault *Fault) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.faultOf(rank) == nil {
		e.gone[rank] = fault
	}
	e.abandonOffloads()
	for _, g := range e.groups {
		if slices.Contains(g.members, rank) {
			g.fail(fault)
		}
	}
}

func (e *Engine) abandonOffloads() {
	for _, p := range e.peers {
		if p != nil && p != e.forgotten {
			p.offloads.abandon()
		}
	}
}

// Revoke fails a group that another rank has revoked.
func (e *Engine) Revoke(group uint64, fault *Fault) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if g := e.groups[group]; g != nil {
		g.fail(fault)
	}
}

// Close fails all requests with ErrClosed and closes the connections.
func (e *Engine) Close() {
	e.mu.Lock()
	e.closed = true
	e.abandonOffloads()
	for _, g := range e.groups {
		g.release()
	}
	e.open = nil
	e.background.wake()
	e.background.interrupt()
	e.mu.Unlock()

	e.background.join()

	e.mu.Lock()
	defer e.mu.Unlock()
	for _, p := range e.peers {
		if p != nil && p.conn != nil {
			p.conn.Close()
			p.conn, p.memory, p.ring = nil, nil, nil
		}
	}
}
