package group

import (
	"context"
	"sync"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/cluster/replica"
	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/weights/transfer"
	"github.com/goclust/goclust/ranks"
)

// What rank 0 calls on the ranks of a plan to do.
const (
	run  int64 = iota // follow the model's steps until they stop
	meet              // enter a barrier
)

// A worker computes a share: a *stage.Worker, or for a copy a *replica.Worker.
type worker interface {
	Load(context.Context, *transfer.Model, *nn.Model, stage.Settings) error
	WeightBytes() int64
	Follow(context.Context) error
	Stop(context.Context) error
	Rest()
	Revoke(cause error)
	Close(ctx context.Context, cause error) error
}

func join(ctx context.Context, c *ranks.Comm, p *plan.Plan) (worker, error) {
	if p.Copies {
		return replica.New(c, p), nil
	}
	return stage.Join(ctx, c, p)
}

// A share is this rank's part in one plan.
type share struct {
	comm     *ranks.Comm   // of rank 0 and the ranks that work, in the plan's order
	followed chan struct{} // if a goroutine follows the steps; it closes this as it ends
	word     [1]int64

	mu     sync.Mutex // guards the following against revoke
	worker worker
	freed  bool
}

// newShare is a collective of an arrangement. It returns nil on a rank that has no part.
func (m *Model) newShare(ctx context.Context, s *Status) (*share, error) {
	place := s.shareOf(m.comm.Rank())
	c, err := m.comm.Split(ranks.Idle(ctx), min(0, place), place)
	if c == nil {
		return nil, err
	}
	return &share{comm: c}, nil
}

// load is a collective of the plan's ranks that reads their weights. It may be called again.
func (sh *share) load(ctx context.Context, m *Model, s *Status) error {
	if sh == nil {
		return nil
	}
	sh.setWorker(ctx, nil, errLoadingAgain)
	worker, err := join(ctx, sh.comm, s.Plan)
	sh.setWorker(ctx, worker, nil)
	if err != nil {
		return err
	}
	watched, stop := stage.Watch(ctx, sh.comm)
	defer stop()
	return worker.Load(watched, m.Weights, m.blocks(s.Plan.Shares...), s.Settings)
}

func (sh *share) setWorker(ctx context.Context, worker worker, cause error) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if sh.worker != nil {
		_ = sh.worker.Close(ctx, cause) // it is revoked
	}
	sh.worker = worker
}

// revoke makes the plan's steps fail on every rank. Any goroutine may call it.
func (sh *share) revoke(cause error) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.comm.Revoke(cause)
	if sh.worker != nil {
		sh.worker.Revoke(cause)
	}
}

// free ends the plan on every rank, and waits for none of them.
func (sh *share) free(ctx context.Context, cause error) {
	if sh == nil || sh.freed {
		return
	}
	sh.freed = true
	sh.revoke(cause)
	sh.setWorker(ctx, nil, cause)
	_ = sh.comm.Close(ctx) // it is revoked
}

// call is rank 0's.
func (sh *share) call(ctx context.Context, kind int64) error {
	sh.word[0] = kind
	for rank := 1; rank < sh.comm.Size(); rank++ {
		if err := ranks.Send(ctx, sh.comm, rank, orderTag, sh.word[:]); err != nil {
			return err
		}
	}
	return nil
}

// follow answers rank 0's calls on a goroutine, which frees the share once it is revoked.
// Rank 0 learns of a failure by that same revocation.
func (sh *share) follow(ctx context.Context, freed func()) {
	sh.followed = make(chan struct{})
	go func() {
		defer close(sh.followed)
		var err error
		for err == nil {
			err = sh.answer(ctx)
		}
		sh.free(ctx, err)
		freed()
	}()
}

func (sh *share) answer(ctx context.Context) error {
	// After the steps, whoever waits in a call has the links watched without delay. But one
	// that went on waiting would slow another model's steps.
	const attentiveFor = 5 * time.Millisecond
	called := ranks.StartRecv(sh.comm, 0, orderTag, sh.word[:])
	brief, cancel := context.WithTimeout(ctx, attentiveFor)
	_, stop := stage.Watch(brief, sh.comm)
	<-called.Done()
	stop()
	cancel()
	if _, err := called.Wait(ctx); err != nil {
		return err
	}
	if sh.word[0] == meet {
		return collectives.Barrier(ctx, sh.comm)
	}
	defer sh.worker.Rest()
	return sh.worker.Follow(ctx)
}

// dropShare ends the model's plan on every rank, and frees this one's part.
func (m *Model) dropShare(ctx context.Context, cause error) {
	sh := m.share
	switch {
	case sh == nil:
		return
	case m.group.leads:
		m.group.loop.detach(m)
	default:
		sh.revoke(cause)
		<-sh.followed
	}
	sh.free(ctx, cause)
	m.share = nil
}
