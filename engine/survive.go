package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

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

// survivable returns the loss behind an error, unless there is none or it is of
// rank 0. Within a stage, a loss elsewhere shows only as a revocation.
func (m *Model) survivable(ctx context.Context, err error) error {
	if ctx.Err() != nil || errors.Is(err, errCannotRegroup) {
		return nil
	}
	for _, cause := range []error{stage.Health(ctx, m.comm), err} {
		if op, ok := errors.AsType[*ranks.OpError](cause); ok && errors.Is(cause, ranks.ErrRankLost) {
			if m.leader == nil && slices.ContainsFunc(op.Peers, m.isFirst) {
				return nil
			}
			return op.Err
		}
	}
	return nil
}

func (m *Model) isFirst(member ranks.Member) bool { return member.Rank == m.first.Rank }

var errCannotRegroup = errors.New("the other ranks cannot go on without it")

// log is silent on all ranks but 0.
func (m *Model) log() *slog.Logger {
	if m.leader == nil {
		return slog.New(slog.DiscardHandler)
	}
	return cmp.Or(m.opts.Logger, slog.Default())
}

// reload is for when rank 0 has found, before it began a step, that it can no
// longer read the embedding. The ranks are still in step.
func (m *Model) reload(ctx context.Context, change error) error {
	if m.leader != nil {
		m.leader.pause()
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
	start, log := time.Now(), m.log()
	if m.leader != nil {
		m.leader.pause()
	}
	m.dropWorker(ctx, loss)
	m.comm.Revoke(loss)
	job, err := m.job.Shrink(ctx)
	if err != nil {
		return fmt.Errorf("%w; %w: %w", loss, errCannotRegroup, err)
	}
	m.noteLost(job)
	if !m.isFirst(job.Member(0)) {
		err = fmt.Errorf("%w: it is %s, and %w", ranks.ErrRankLost, m.first, errCannotRegroup)
		return &ranks.OpError{Op: "Follow", Peers: m.lost, Err: err}
	}
	log.Warn(fmt.Sprintf("%v; sharing the model out among the rest", loss))
	m.job = job
	own, err := job.Split(ctx, 0, job.Rank())
	if err != nil {
		return err
	}
	_ = m.comm.Close(ctx) // it has failed
	m.comm = own
	if err = m.arrangeAgain(ctx); err == nil {
		log.Warn(fmt.Sprintf("carrying on with %d of the ranks after %.1f s, without %s", own.Size(), time.Since(start).Seconds(), listRanks(m.lost)))
		return nil
	}
	return m.standBy(ctx, err, fmt.Errorf("%v, and without it %w", loss, err)) //nolint:errorlint // the Comm has recovered from the loss
}

// arrangeAgain is arrange, after which rank 0 tries once more if it failed and the
// file then changes: it may have been caught halfway through being copied.
func (m *Model) arrangeAgain(ctx context.Context) error {
	tried := m.weights.CopyState()
	err := m.arrange(ctx)
	if m.leader != nil {
		m.leader.rewrite = rewriteWatch{}
		if err != nil && !errors.Is(err, ErrNoRoom) && !m.opts.isDraft {
			m.leader.rewrite = rewriteWatch{tried: tried, seen: tried}
		}
	}
	return err
}

// A rewriteWatch follows a model's file that could not be loaded. Its zero value follows none.
type rewriteWatch struct {
	tried, seen string // states of the file
	since       time.Time
}

// settledAfter is how long a file must rest before it counts as written.
const settledAfter = time.Second

// rewritten reports whether the file is not the one that was tried, and has come to rest.
func (w *rewriteWatch) rewritten(state string) bool {
	if state != w.seen {
		w.seen, w.since = state, time.Now()
	}
	return state != w.tried && time.Since(w.since) >= settledAfter
}

// standBy keeps ranks that are sound but could not load the model, so that rank 0
// lives to refuse requests. If they are not sound, it returns the failure.
func (m *Model) standBy(ctx context.Context, failure, refusal error) (err error) {
	if errors.Is(failure, ranks.ErrRankLost) || ctx.Err() != nil || stage.Health(ctx, m.comm) != nil {
		return failure
	}
	m.dropWorker(ctx, failure)
	if m.leader != nil {
		m.leader.refuse(refusal)
	}
	if m.opts.isDraft {
		m.log().Warn(fmt.Sprint("carrying on without the draft model: ", failure))
	} else {
		m.log().Error(fmt.Sprint("cannot carry on: ", failure))
	}
	m.worker, err = stage.Join(ctx, m.comm, nil)
	return err
}

// noteLost records who is not among the survivors: there may be more than the
// one whose loss was seen.
func (m *Model) noteLost(survivors *ranks.Comm) {
	next := 0
	for rank := range m.job.Size() {
		if member := m.job.Member(rank); next < survivors.Size() && survivors.Member(next).Rank == member.Rank {
			next++
		} else {
			m.lost = append(m.lost, member)
		}
	}
}

func (m *Model) dropWorker(ctx context.Context, cause error) {
	if m.worker != nil {
		_ = m.worker.Close(ctx, cause) // it can only repeat the cause
		m.worker = nil
	}
}
