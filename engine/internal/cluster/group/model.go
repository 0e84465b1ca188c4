package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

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
	IsDraft            bool
	Draft              *Model // which rank 0 holds too
}

// A Leader runs the steps on rank 0, and is told when the ranks change under it.
type Leader interface {
	// Pause drops the steps under way.
	Pause()
	// Adopt starts on a plan, whose ranks hold no sequences yet.
	Adopt(p *plan.Plan)
	// Refuse fails every request until the next plan.
	Refuse(err error)
}

// A Model is one rank's share of a model that a group holds.
type Model struct {
	*Group
	// These are set before Arrange, the first two on rank 0 only.
	Wishes  Wishes
	Leader  Leader
	AtClose func(context.Context) error // if set
	// These are set by Open.
	Weights   *transfer.Model
	cacheType dtype.Type
	shape     nn.Shape

	// turn is held by whatever runs the steps, and guards the Group and the fields below.
	turn    chan struct{}
	worker  *stage.Worker
	rewrite rewriteWatch
	ended   bool  // the steps have
	broken  error // why, if not by Close
	closed  bool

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

// NewModel returns a model that is yet to be opened. Freeing it closes the group.
func (g *Group) NewModel() *Model { return &Model{Group: g, turn: make(chan struct{}, 1)} }

// Open is a collective that gives every rank the model's headers, from whichever
// host has them. A nil cacheType means the model's usual one.
func (m *Model) Open(ctx context.Context, name string, opts transfer.Options, cacheType *dtype.Type) (err error) {
	opts.Notice = func(text string) { m.logger.Warn(text) }
	if m.Weights, err = transfer.Open(ctx, m.comm, name, opts); err != nil {
		return err
	}
	m.cacheType = *cmp.Or(cacheType, new(nn.CacheType(m.Weights.Checkpoint)))
	m.shape = m.Weights.Blocks.Shape(m.Weights.Checkpoint, cpu.Sizes{}, m.cacheType)
	return nil
}

// Status returns nil until the model is arranged.
func (m *Model) Status() *Status { return m.status.Load() }

// Worker is for the function that Lead runs.
func (m *Model) Worker() *stage.Worker { return m.worker }

// Lead runs steps in the background until they return nil. It calls them again after
// each change of the ranks. Then it has the Leader refuse, and closes done.
func (m *Model) Lead(ctx context.Context, steps func(context.Context) error) (done <-chan struct{}) {
	ended := make(chan struct{})
	m.turn <- struct{}{}
	go func() {
		defer close(ended)
		defer m.endTurn()
		m.run(ctx, steps)
		m.Leader.Refuse(cmp.Or(m.broken, ErrClosed))
	}()
	return ended
}

// Follow takes part in steps until rank 0 stops them.
func (m *Model) Follow(ctx context.Context) error {
	if err := m.takeTurn(ctx); err != nil {
		return err
	}
	defer m.endTurn()
	if m.closed {
		return ErrClosed
	}
	m.run(ctx, func(ctx context.Context) error {
		if err := m.worker.Follow(ctx); err != nil || !m.worker.Interrupted() {
			return err
		}
		return transfer.ErrChanged // as rank 0 has found
	})
	return m.broken
}

// Close frees the model once its steps have ended. Every rank calls it.
func (m *Model) Close(ctx context.Context) error {
	if err := m.takeTurn(ctx); err != nil {
		return err
	}
	defer m.endTurn()
	if m.closed {
		return nil
	}
	if !m.ended {
		m.broken = fmt.Errorf("%s closed the model before rank 0 did; it should call Follow first", m.comm.Member(m.comm.Rank()))
	}
	return m.Free(ctx, m.broken)
}

// Free is for a model whose steps never began. It does not wait for the other
// ranks if there is a cause.
func (m *Model) Free(ctx context.Context, cause error) error {
	var workerErr, otherErr error
	m.closed = true
	if cause != nil {
		m.comm.Revoke(cause)
	}
	if m.worker != nil {
		workerErr = m.worker.Close(ctx, cause)
	}
	if m.AtClose != nil {
		otherErr = m.AtClose(ctx)
	}
	if m.Weights != nil {
		m.Weights.Close()
	}
	return cmp.Or(m.close(ctx), workerErr, otherErr)
}

func (m *Model) takeTurn(ctx context.Context) error {
	select {
	case m.turn <- struct{}{}: // a free turn is taken even after cancellation, so that Close frees
		return nil
	default:
	}
	select {
	case m.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (m *Model) endTurn() { <-m.turn }
