package group

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// leavingGrace is how long rank 0 waits before it acts on a rank's wish to leave. The
// signal behind that may be on its way to all ranks.
const leavingGrace = 500 * time.Millisecond

var errDeparted = errors.New("this rank has left the job")

// A departure is how far a rank other than 0 has got with leaving.
type departure struct {
	wanted atomic.Bool

	begun atomic.Bool
	once  sync.Once
	err   error           // of Comm.Leave
	gone  context.Context // ends once the rank has left
	went  context.CancelCauseFunc

	settled   context.Context // ends, with the outcome, once the rank obeys no more orders
	endSettle context.CancelCauseFunc
}

func newDeparture() *departure {
	d := &departure{}
	d.gone, d.went = context.WithCancelCause(context.Background())
	d.settled, d.endSettle = context.WithCancelCause(context.Background())
	return d
}

func (d *departure) settle(failure error) {
	if failure == nil {
		failure = errDeparted
	}
	d.endSettle(failure)
}

// Leave asks rank 0 to take this rank's shares over, and leaves the job once it has, or
// ctx ends. It runs beside Follow.
func (g *Group) Leave(ctx context.Context) error {
	d := g.departure
	d.wanted.Store(true)
	g.errands.nudge()
	select {
	case <-d.settled.Done():
	case <-ctx.Done():
	}
	switch outcome := context.Cause(d.settled); {
	case outcome == nil || g.hasDeparted():
		return g.depart(ctx)
	case errors.Is(outcome, errDeparted):
		return nil // rank 0 has closed the group
	default:
		return outcome
	}
}

// depart leaves the job at once. Any goroutine may call it.
func (g *Group) depart(ctx context.Context) error {
	d := g.departure
	d.once.Do(func() {
		d.begun.Store(true)
		d.err = g.job.Load().Leave(context.WithoutCancel(ctx))
		d.went(errDeparted)
	})
	return d.err
}

// hasDeparted waits for a departure that is under way, so that nothing overtakes it.
func (g *Group) hasDeparted() bool {
	if !g.departure.begun.Load() {
		return false
	}
	<-g.departure.gone.Done()
	return true
}

// shield returns a context that ends once this rank has left. A newcomer leaves when ctx
// ends, since a call that was cut short would end the group for all.
func (g *Group) shield(ctx context.Context) (_ context.Context, stop func()) {
	parent, stopLeaving := ctx, func() bool { return true }
	if g.newcomer {
		parent = context.WithoutCancel(ctx)
		stopLeaving = context.AfterFunc(ctx, func() { _ = g.depart(ctx) }) // the others go on either way
	}
	shielded, cancel := context.WithCancelCause(parent)
	stopCancel := context.AfterFunc(g.departure.gone, func() { cancel(errDeparted) })
	return shielded, func() {
		stopLeaving()
		stopCancel()
		cancel(nil)
	}
}

// The rest is rank 0's.

// KeepRanks ends all taking in and handing over.
func (g *Group) KeepRanks() {
	g.keepsRanks.Store(true)
	g.errands.nudge()
}

// isLeaving reports whether plans should do without a rank.
func (g *Group) isLeaving(mb *member) bool { return !mb.leaving.IsZero() && !g.keepsRanks.Load() }

// dueToLeave returns the ranks whose grace is over.
func (g *Group) dueToLeave() (due []*member) {
	for _, mb := range g.members {
		if g.isLeaving(mb) && g.hasCome(mb.leaving.Add(leavingGrace)) {
			due = append(due, mb)
		}
	}
	return due
}

// mayGo reports whether no model needs a rank any longer, or none that does has an open text.
func (g *Group) mayGo(mb *member) bool {
	const lookEvery = 50 * time.Millisecond
	needed := slices.ContainsFunc(g.models, func(m *Model) bool {
		return m.runsOn(mb.Rank) && (m.stuck == nil || m.Leader.Longest() > 0)
	})
	if needed {
		g.wakeBy(time.Now().Add(lookEvery))
	}
	return !needed
}

func (g *Group) dismiss(ctx context.Context, leavers []*member) error {
	for _, mb := range leavers {
		if err := g.send(ctx, slices.Index(g.members, mb), order{kind: dismiss}); err != nil {
			return err
		}
		mb.dismissed = true
	}
	return nil
}
