package group

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/goclust/goclust/collectives"
)

// steering is the state of the goroutine that gives rank 0's orders. That looks at how
// things stand each time that it wakes, so it does not matter in which order they came about.
type steering struct {
	members []*member // by rank in the group's Comm
	seats   seats
	losses  int // rises whenever ranks go
	lastID  int64

	arranging *Model        // the one that is being shared out again, if any
	settled   chan struct{} // closed once no model is displaced
	wakeAt    time.Time
	finishing bool
}

// Start begins rank 0's orders, which go on until Close.
func (g *Group) Start(ctx context.Context) {
	ctx, g.abort = context.WithCancelCause(context.WithoutCancel(ctx))
	g.turn <- struct{}{}
	if g.single {
		g.models[0].settle()
	}
	g.publish()
	go func() {
		defer close(g.errands.done)
		defer g.endTurn()
		g.run(ctx, g.steer)
		cause := cmp.Or(g.broken, ErrClosed)
		g.loop.abort(cause)
		g.loop.halt()
		g.roster.finish(cmp.Or(g.broken, ErrGroupClosed))
		for _, m := range g.models {
			if m.belongsToLoad() {
				m.comm.Revoke(cause)
				continue
			}
			m.retire(ctx, cause)
			m.Leader.Refuse(cause)
		}
		g.noneDisplaced()
		g.errands.finish(ctx)
	}()
}

// stop ends the loads and the orders.
func (g *Group) stop(ctx context.Context) {
	g.endLoads(ctx)
	_ = g.do(ctx, func(context.Context) error { // if ctx ends, so do the orders
		g.finishing = true
		return nil
	})
	select {
	case <-g.errands.done:
	case <-ctx.Done():
	}
	g.abort(context.Cause(ctx))
	g.loop.abort(context.Cause(ctx))
	<-g.errands.done
}

func (g *Group) steer(ctx context.Context) error {
	for {
		if err := g.steerUntilNewcomer(ctx); err != nil {
			return err
		}
		if g.finishing {
			return g.finish(ctx)
		}
		if err := g.order(ctx, order{kind: grow}, nil); err != nil {
			return err
		}
		if err := g.grow(ctx); err != nil {
			return err
		}
	}
}

// steerUntilNewcomer also returns for Close. It waits in no call, which would slow the steps down.
func (g *Group) steerUntilNewcomer(ctx context.Context) error {
	newcomer, stop := g.awaitNewcomer(ctx)
	defer stop()
	notes := g.expectNote()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		for e := g.errands.next(); e != nil; e = g.errands.next() {
			if err := e(ctx); err != nil {
				return err
			}
		}
		if g.finishing {
			return nil
		}
		g.wakeAt = time.Time{}
		if err := g.resettle(ctx); err != nil {
			return err
		}
		g.publish()
		timer.Stop()
		if !g.wakeAt.IsZero() {
			timer.Reset(time.Until(g.wakeAt))
		}
		select {
		case <-g.errands.wake:
		case <-timer.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-newcomer:
			if !g.keepsRanks.Load() {
				return nil
			}
			newcomer = nil
		case <-notes.Done(): // also if the Comm fails
			if err := g.takeNote(ctx, notes); err != nil {
				return err
			}
			notes = g.expectNote()
		}
	}
}

// awaitNewcomer returns a channel that is closed once one waits, unless the job cannot grow.
func (g *Group) awaitNewcomer(ctx context.Context) (_ <-chan struct{}, stop func()) {
	if g.single {
		return nil, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	job, waits, done := g.job.Load(), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		if job.AwaitNewcomer(ctx) == nil {
			close(waits)
		}
	}()
	return waits, func() {
		cancel()
		<-done
	}
}

// finish ends with a barrier, so that all ranks regroup if one has been lost unnoticed.
func (g *Group) finish(ctx context.Context) error {
	if m := g.arranging; m != nil {
		m.cutShort(ErrClosed)
		g.arranging = nil
	}
	g.loop.halt()
	if err := g.order(ctx, order{kind: end}, nil); err != nil {
		return err
	}
	return collectives.Barrier(ctx, g.comm)
}

// wakeBy has the orders look again by then.
func (g *Group) wakeBy(t time.Time) { g.wakeAt = sooner(g.wakeAt, t) }

// hasCome reports whether a time that is not zero has. If it is yet to, the orders look again then.
func (g *Group) hasCome(t time.Time) bool {
	if time.Until(t) > 0 {
		g.wakeBy(t)
		return false
	}
	return !t.IsZero()
}

// enlisted returns the models whose first load is over.
func (g *Group) enlisted() []*Model {
	return slices.DeleteFunc(slices.Clone(g.models), func(m *Model) bool { return m.state == opening })
}
