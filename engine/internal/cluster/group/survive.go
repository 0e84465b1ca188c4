package group

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/engine/internal/weights/transfer"
	"github.com/goclust/goclust/ranks"
)

// run calls steps until it returns nil, or an error that is not the loss of a
// rank that the others can do without. The caller has the turn.
func (m *Model) run(ctx context.Context, steps func(context.Context) error) {
	for !m.ended {
		err := steps(ctx)
		m.ended = err == nil
		if errors.Is(err, transfer.ErrChanged) {
			err = m.reload(ctx, err)
		}
		for err != nil && !m.ended {
			if loss := m.survivable(ctx, err); loss != nil {
				err = m.regroup(ctx, loss)
				continue
			}
			// The ranks may no longer be in step.
			m.ended, m.broken = true, err
			m.comm.Revoke(err)
			if m.worker != nil {
				m.worker.Revoke(err)
			}
		}
	}
}

// reload is for when rank 0 has found, before it began a step, that it can no
// longer read the embedding. The ranks are still in step.
func (m *Model) reload(ctx context.Context, change error) error {
	if m.Leader != nil {
		m.Leader.Pause()
		if err := m.worker.Interrupt(ctx); err != nil {
			return err
		}
	}
	m.log().Warn(fmt.Sprintf("%v; looking for the right weights", change))
	err := m.worker.Close(ctx, nil)
	m.worker = nil
	if err != nil {
		return err
	}
	if err := m.arrangeAgain(ctx); err != nil {
		return m.standBy(ctx, err, err)
	}
	m.log().Warn("carrying on with the weights that the job began with")
	return nil
}

// regroup shares the model out again among the survivors of a loss.
func (m *Model) regroup(ctx context.Context, loss error) error {
	start := time.Now()
	if m.Leader != nil {
		m.Leader.Pause()
	}
	m.dropWorker(ctx, loss)
	if err := m.shrink(ctx, loss); err != nil {
		return err
	}
	err := m.arrangeAgain(ctx)
	if err == nil {
		m.log().Warn(fmt.Sprintf("carrying on with %d of the ranks after %.1f s, without %s", m.comm.Size(), time.Since(start).Seconds(), ListRanks(m.lost)))
		return nil
	}
	return m.standBy(ctx, err, fmt.Errorf("%v, and without it %w", loss, err)) //nolint:errorlint // the Comm has recovered from the loss
}

// arrangeAgain is Arrange, after which rank 0 tries once more if it failed and the
// file then changes: it may have been caught halfway through being copied.
func (m *Model) arrangeAgain(ctx context.Context) error {
	tried := m.Weights.CopyState()
	err := m.Arrange(ctx)
	if m.Leader != nil {
		m.rewrite = rewriteWatch{}
		if err != nil && !errors.Is(err, plan.ErrNoRoom) && !m.Wishes.IsDraft {
			m.rewrite = rewriteWatch{tried: tried, seen: tried}
		}
	}
	return err
}

// standBy keeps ranks that are sound but could not load the model, so that rank 0
// lives to refuse requests. If they are not sound, it returns the failure.
func (m *Model) standBy(ctx context.Context, failure, refusal error) (err error) {
	if errors.Is(failure, ranks.ErrRankLost) || ctx.Err() != nil || stage.Health(ctx, m.comm) != nil {
		return failure
	}
	m.dropWorker(ctx, failure)
	if m.Leader != nil {
		m.Leader.Refuse(refusal)
	}
	if m.Wishes.IsDraft {
		m.log().Warn(fmt.Sprint("carrying on without the draft model: ", failure))
	} else {
		m.log().Error(fmt.Sprint("cannot carry on: ", failure))
	}
	m.worker, err = stage.Join(ctx, m.comm, nil)
	return err
}

func (m *Model) dropWorker(ctx context.Context, cause error) {
	if m.worker != nil {
		_ = m.worker.Close(ctx, cause) // it can only repeat the cause
		m.worker = nil
	}
}
