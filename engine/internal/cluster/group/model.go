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
	"github.com/goclust/goclust/engine/internal/cluster/replica"
	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/engine/internal/cluster/survey"
	"github.com/goclust/goclust/engine/internal/exchange"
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
	// Answers, ExtraRows and Reproducible are as in plan.Request.
	Answers, ExtraRows int
	Reproducible       bool
	HeadRows           int // stands for ExtraRows in a plan with the model's draft head
	// Work is what the plan is for. With Adapt, it follows the load.
	Work  plan.Work
	Adapt bool
	// Revise, if set, changes what has been measured. It is for tests.
	Revise func([]plan.Node)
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
	AtClose []func(context.Context) error
	// These are set by Open.
	Weights       *transfer.Model
	name          string
	cacheType     dtype.Type
	shape, headed nn.Shape                // without a draft head, and with any that the model has
	accelerator   accelerator.Accelerator // or nil
	diskRate      float64                 // or 0, until it is measured

	group   *Group
	id      int64
	isDraft bool
	draft   *Model // that guesses for it, if any
	closed  bool

	// While aside is set, that has the fields below it. A first load on rank 0 has them too.
	aside    *arrangement
	comm     *ranks.Comm // of the last arrangement
	commOpen bool
	share    *share // or nil; on rank 0 it is the loop's while the model is attached
	works    bool   // this rank has a part in the plan that answers
	known    survey.Known
	asked    question // on rank 0
	head     headChoice

	standing           // for rank 0's orders
	wakeAt   time.Time // for its loop

	demand              demand
	woken               atomic.Bool
	failure             atomic.Pointer[error] // of the steps, once the loop has given them up
	forGood, awaitsFile atomic.Bool
	status              atomic.Pointer[Status]
}

// newModel is for rank 0.
func (g *Group) newModel(unfit map[int]string) *Model {
	return &Model{group: g, standing: standing{passed: map[int]string{}, unfit: unfit}}
}

// Group returns the one that holds the model.
func (m *Model) Group() *Group { return m.group }

// Comm returns the model's own ranks, for its first load.
func (m *Model) Comm() *ranks.Comm { return m.comm }

// Open is a collective that gives every rank the model's headers, from whichever
// host has them. Rank 0's cacheType counts, and nil means the model's usual one.
func (m *Model) Open(ctx context.Context, name string, opts transfer.Options, cacheType *dtype.Type) (err error) {
	m.name = name
	opts.Cache, opts.Notice = m.group.Cache, m.notice
	if m.Weights, err = transfer.Open(ctx, m.comm, name, opts); err != nil {
		return err
	}
	chosen, err := exchange.Broadcast(ctx, m.comm, *cmp.Or(cacheType, new(nn.CacheType(m.Weights.Checkpoint))), 0)
	if err != nil {
		return err
	}
	m.setCacheType(chosen)
	return nil
}

func (m *Model) setCacheType(t dtype.Type) {
	m.cacheType, m.shape = t, m.blocks().Shape(m.Weights.Checkpoint, cpu.Sizes{}, t)
	if m.Weights.Blocks.Head != nil {
		m.headed = m.Weights.Blocks.Shape(m.Weights.Checkpoint, cpu.Sizes{}, t)
	}
}

func (m *Model) notice(text string) { m.group.logger.Warn(text) }

// Broken reports whether the model refuses requests for good. Any goroutine may ask.
func (m *Model) Broken() bool { return m.forGood.Load() }

// AwaitsFile reports whether it refuses them until rank 0's file is written again.
func (m *Model) AwaitsFile() bool { return m.awaitsFile.Load() }

// Worker is for the Leader's Run and Resize.
func (m *Model) Worker() *stage.Worker { return m.share.worker.(*stage.Worker) }

// Replica stands for Worker in a plan of copies.
func (m *Model) Replica() *replica.Worker { return m.share.worker.(*replica.Worker) }

// retire ends the model's arrangement and steps on every rank.
func (m *Model) retire(ctx context.Context, cause error) {
	m.cutShort(cause)
	_ = m.rejoin() // it is overtaken
	m.dropShare(ctx, cause)
}

// forget closes the model's files and device.
func (m *Model) forget() (err error) {
	if m.Weights != nil {
		m.Weights.Close()
	}
	if m.accelerator != nil {
		err = m.accelerator.Close()
	}
	m.accelerator = nil
	if !m.closed { // callers may still ask what a closed model was
		m.Weights = nil
	}
	return err
}

// free waits for other ranks only if there is no cause, and the model was never loaded.
func (m *Model) free(ctx context.Context, cause error) (err error) {
	m.retire(ctx, cmp.Or(cause, ErrClosed))
	m.closed = true
	m.closeComm(ctx, cause)
	m.group.ledger.remove(m)
	for _, free := range m.AtClose {
		err = cmp.Or(err, free(ctx))
	}
	return cmp.Or(err, m.forget())
}
