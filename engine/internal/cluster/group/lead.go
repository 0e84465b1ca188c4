package group

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/engine/internal/weights/transfer"
)

const (
	// timeSlice is how long a model keeps the ranks while another waits. A switch costs
	// a message, an empty pipeline and waking the other's threads.
	timeSlice = 50 * time.Millisecond
	// watchAfter is how long the loop is idle before it listens for lost ranks. A call that
	// waits would slow the steps down.
	watchAfter = 200 * time.Millisecond
)

// leading is the state of rank 0's loop.
type leading struct {
	lastID int64
	epoch  int // how often the ranks have changed
	sent   order

	active    *Model // whose steps the other ranks follow
	served    int64  // the id of the model that ran last
	servedAt  time.Time
	checkedAt time.Time
	timer     *time.Timer

	displaced []*Model      // to be arranged again, one after the other
	settled   chan struct{} // closed once there are none
	finishing bool
}

// Start begins rank 0's loop, which runs until Close.
func (g *Group) Start(ctx context.Context) {
	ctx, g.abort = context.WithCancelCause(context.WithoutCancel(ctx))
	g.done, g.timer = make(chan struct{}), time.NewTimer(0)
	g.turn <- struct{}{}
	g.publish()
	go func() {
		defer close(g.done)
		defer g.endTurn()
		g.run(ctx, g.lead)
		for _, m := range g.models {
			m.Leader.Refuse(cmp.Or(g.broken, ErrClosed))
		}
		g.noneDisplaced()
		g.roster.finish(cmp.Or(g.broken, ErrGroupClosed))
		g.errands.close()
		for e := g.errands.next(); e != nil; e = g.errands.next() {
			_ = e(ctx) // its caller is told
		}
	}()
}

// stop ends the loads and the loop.
func (g *Group) stop(ctx context.Context) {
	g.endLoads(ctx)
	_ = g.do(ctx, func(context.Context) error { // if ctx ends, so does the loop
		g.finishing = true
		return nil
	})
	select {
	case <-g.done:
	case <-ctx.Done():
	}
	g.abort(context.Cause(ctx))
	<-g.done
}

func (g *Group) lead(ctx context.Context) (err error) {
	for err == nil {
		switch e := g.errands.next(); {
		case e != nil:
			err = e(ctx)
			g.publish()
		case g.finishing:
			return g.finish(ctx)
		case g.mayResettle():
			err = g.resettle(ctx)
			g.publish()
		default:
			err = g.serveNext(ctx)
		}
	}
	return err
}

func (g *Group) finish(ctx context.Context) error {
	for _, m := range g.displaced {
		m.comm.Revoke(ErrClosed)
	}
	return g.order(ctx, end, 0)
}

// serveNext goes round the models that have something to do, and idles if none has.
func (g *Group) serveNext(ctx context.Context) error {
	after := max(0, slices.IndexFunc(g.models, func(m *Model) bool { return m.id > g.served }))
	for i := range g.models {
		if m := g.models[(after+i)%len(g.models)]; m.waits() {
			return g.serve(ctx, m)
		}
	}
	return g.idle(ctx)
}

func (g *Group) serve(ctx context.Context, m *Model) error {
	m.woken.Store(false)
	m.wakeAt, g.served, g.servedAt = time.Time{}, m.id, time.Now()
	var err error
	if m.worker != nil {
		err = m.Leader.Run(ctx)
	} else {
		err = m.lookForRewrite()
	}
	if errors.Is(err, transfer.ErrChanged) {
		g.reload(m, err)
		return nil
	}
	return g.blame(ctx, m, err)
}

// idle waits for something to do, or for the ranks to fail.
func (g *Group) idle(ctx context.Context) error {
	// Calls may come too often for the watch below to see anything.
	if time.Since(g.checkedAt) > watchAfter {
		g.checkedAt = time.Now()
		if err := cmp.Or(context.Cause(ctx), stage.Health(ctx, g.comm)); err != nil {
			return err
		}
	}
	nap, timed := watchAfter, false
	for _, m := range g.models {
		if !m.wakeAt.IsZero() && m.displacement == nil {
			nap, timed = min(nap, time.Until(m.wakeAt)), true
		}
	}
	g.timer.Reset(nap)
	defer g.timer.Stop()
	select {
	case <-g.wake:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-g.timer.C:
	}
	if timed {
		return nil
	}
	watched, stop := stage.Watch(ctx, g.comm)
	defer stop()
	select {
	case <-g.wake:
		return stage.Health(ctx, g.comm)
	case <-watched.Done():
		return context.Cause(watched)
	}
}

// release takes the ranks from the model that has them.
func (g *Group) release(ctx context.Context) error {
	m := g.active
	if m == nil {
		return nil
	}
	g.active = nil
	err := m.worker.Stop(ctx)
	m.worker.Rest()
	return g.blame(ctx, m, err)
}

// Wake has the Leader run soon. It is safe to call from any goroutine.
func (m *Model) Wake() {
	m.woken.Store(true)
	m.group.nudge()
}

// These methods are for the Leader's Run and Resize.

// WakeAfter has it run again by then.
func (m *Model) WakeAfter(d time.Duration) { m.wakeAt = time.Now().Add(d) }

// TakeRanks has the other ranks follow this model. It comes before any use of the Worker.
func (m *Model) TakeRanks(ctx context.Context) error {
	g := m.group
	if g.active == m {
		return nil
	}
	if err := g.order(ctx, run, m.id); err != nil {
		return err
	}
	g.active = m
	return nil
}

// OthersWait reports whether another model has something to do.
func (m *Model) OthersWait() bool {
	return slices.ContainsFunc(m.group.models, func(other *Model) bool { return other != m && other.waits() })
}

// MustMakeWay reports whether Run should return.
func (m *Model) MustMakeWay() bool {
	g := m.group
	return g.errands.waiting.Load() > 0 || g.mayResettle() || m.OthersWait() && time.Since(g.servedAt) >= timeSlice
}

func (m *Model) waits() bool {
	return m.displacement == nil && (m.woken.Load() || !m.wakeAt.IsZero() && time.Until(m.wakeAt) <= 0)
}
