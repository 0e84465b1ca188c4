package group

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/engine/internal/backend/accelerator"
	"github.com/goclust/goclust/engine/internal/backend/cpu"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/weights/transfer"
	"github.com/goclust/goclust/ranks"
)

// ErrClosed is what a model gives once it is closed.
var ErrClosed = errors.New("the model is closed")

// Wishes are what rank 0 asks of a model's plan. Zero values choose the defaults.
type Wishes struct {
	Split   string // in lower case
	Context int
	Tokens  int // in the tokenizer
	// Answers and ExtraRows are as in plan.Request.
	Answers, ExtraRows int
	// MakeRoom, if set, is called while the first plan does not fit well beside other
	// models, until it returns false.
	MakeRoom func() bool
}

// A Leader runs the steps on rank 0, and is told when the ranks change under it.
type Leader interface {
	// Run issues steps while there are any to issue, or until the model must make way.
	Run(ctx context.Context) error
	// Pause drops the steps under way.
	Pause()
	// Adopt starts on a plan, whose ranks hold no sequences yet.
	Adopt(p *plan.Plan)
	// Resize moves to a plan that differs only in its room for sequences.
	Resize(ctx context.Context, p *plan.Plan) error
	// Refuse fails every request until the next plan.
	Refuse(err error)
	// Longest returns the tokens in the longest open text. Any goroutine may ask.
	Longest() int
}

// A Model is one rank's share of a model that a group holds.
type Model struct {
	// These are set before Arrange, the first two on rank 0 only.
	Wishes  Wishes
	Leader  Leader
	AtClose func(context.Context) error // if set
	// These are set by Open.
	Weights     *transfer.Model
	name        string
	cacheType   dtype.Type
	shape       nn.Shape
	accelerator accelerator.Accelerator // or nil

	group   *Group
	id      int64
	isDraft bool
	comm    *ranks.Comm // a new one each time that it is arranged
	worker  *stage.Worker
	closed  bool
	// While aside is set, a goroutine beside the loop has the worker. It leaves an outcome.
	aside   chan struct{}
	outcome error

	// These are for rank 0's loop.
	epoch        int // in which its load began
	enlisted     bool
	displacement *displacement // while it waits to be arranged again
	rewrite      rewriteWatch
	broken       bool // for good
	wakeAt       time.Time

	forGood, awaitsFile atomic.Bool

	woken  atomic.Bool
	status atomic.Pointer[Status]
}

// Status is how a model is shared out. It does not change.
type Status struct {
	Plan    *plan.Plan
	Members []Member
	// These are this rank's.
	Settings    stage.Settings
	WeightBytes int64
}

// A Member is one rank of a plan.
type Member struct {
	ranks.Member
	Link        string // from this rank
	Accelerator string // its name, or "" for the CPU
}

// Group returns the one that holds the model.
func (m *Model) Group() *Group { return m.group }

// Comm returns the model's own ranks, for its first load.
func (m *Model) Comm() *ranks.Comm { return m.comm }

// Open is a collective that gives every rank the model's headers, from whichever
// host has them. A nil cacheType means the model's usual one.
func (m *Model) Open(ctx context.Context, name string, opts transfer.Options, cacheType *dtype.Type) (err error) {
	m.name = name
	opts.Notice = func(text string) { m.group.logger.Warn(text) }
	if m.Weights, err = transfer.Open(ctx, m.comm, name, opts); err != nil {
		return err
	}
	m.cacheType = *cmp.Or(cacheType, new(nn.CacheType(m.Weights.Checkpoint)))
	m.shape = m.Weights.Blocks.Shape(m.Weights.Checkpoint, cpu.Sizes{}, m.cacheType)
	return nil
}

// Status returns nil until the model is arranged.
func (m *Model) Status() *Status { return m.status.Load() }

// Broken reports whether the model refuses requests for good. Any goroutine may ask.
func (m *Model) Broken() bool { return m.forGood.Load() }

// AwaitsFile reports whether it refuses them until rank 0's file is written again.
func (m *Model) AwaitsFile() bool { return m.awaitsFile.Load() }

// Worker is for the Leader's Run and Resize.
func (m *Model) Worker() *stage.Worker { return m.worker }

// goAside runs work beside the loop. Revoking the model's Comm cuts it short.
func (m *Model) goAside(ctx context.Context, work func(context.Context) error) {
	done := make(chan struct{})
	m.aside = done
	go func() {
		watched, stop := stage.Watch(ctx, m.comm)
		m.outcome = work(watched)
		stop()
		close(done)
		m.group.nudge()
	}()
}

// rejoin waits for the work beside the loop, if there is any, and returns its outcome.
func (m *Model) rejoin() error {
	if m.aside == nil {
		return nil
	}
	<-m.aside
	m.aside = nil
	return m.outcome
}

// revoke makes the model's calls fail on every rank.
func (m *Model) revoke(cause error) {
	m.comm.Revoke(cause)
	if m.aside == nil && m.worker != nil {
		m.worker.Revoke(cause)
	}
}

func (m *Model) dropWorker(ctx context.Context, cause error) {
	if m.worker != nil {
		_ = m.worker.Close(ctx, cause) // a failure of the ranks shows on the group's Comm too
		m.worker = nil
	}
}

// free waits for the other ranks to do the same, unless there is a cause.
func (m *Model) free(ctx context.Context, cause error) (err error) {
	m.closed = true
	if cause != nil {
		m.revoke(cause)
	}
	_ = m.rejoin()
	m.dropWorker(ctx, cmp.Or(cause, stage.Health(ctx, m.comm)))
	m.group.ledger.remove(m)
	if m.AtClose != nil {
		err = m.AtClose(ctx)
	}
	if m.Weights != nil {
		m.Weights.Close()
	}
	if m.accelerator != nil {
		err = cmp.Or(err, m.accelerator.Close())
	}
	_ = m.comm.Close(ctx) // as the worker's
	return err
}
