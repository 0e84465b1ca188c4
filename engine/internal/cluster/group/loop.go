package group

import (
	"context"
	"slices"
	"time"

	"github.com/goclust/goclust/collectives"
)

// TimeSlice is how long a model keeps the ranks while another waits. A switch costs
// a message, an empty pipeline and waking the other's threads.
const TimeSlice = 50 * time.Millisecond

// A loop is the goroutine that issues rank 0's steps. It waits only for ranks that hold
// shares, and never for the orders.
type loop struct {
	group   *Group
	errands *errands
	abort   context.CancelCauseFunc

	models   []*Model // that have a share in memory, by rising id
	active   *Model   // whose steps the other ranks follow
	served   int64    // the id of the model that ran last
	servedAt time.Time
	timer    *time.Timer
	halting  bool
}

func startLoop(ctx context.Context, g *Group) *loop {
	l := &loop{group: g, errands: newErrands(), timer: time.NewTimer(0)}
	ctx, l.abort = context.WithCancelCause(context.WithoutCancel(ctx))
	go func() {
		defer close(l.errands.done)
		defer l.abort(nil)
		for !l.halting {
			if e := l.errands.next(); e != nil {
				_ = e(ctx) // its caller is told
			} else {
				l.serveNext(ctx)
			}
		}
		l.release(ctx)
		l.errands.finish(ctx)
	}()
	return l
}

// do runs some work between two steps, unless the loop has ended.
func (l *loop) do(work func(context.Context)) {
	result := l.errands.add(func(ctx context.Context) error {
		work(ctx)
		return nil
	})
	if result == nil {
		<-l.errands.done
		return
	}
	<-result
}

// halt ends the loop after the step under way.
func (l *loop) halt() {
	l.do(func(context.Context) { l.halting = true })
	<-l.errands.done
}

// longestHold keeps a rank that freezes in a trial from stalling the steps.
const longestHold = 500 * time.Millisecond

// hold keeps the loop from issuing steps until resume is called.
func (l *loop) hold(ctx context.Context) (resume func(), _ error) {
	held, resumed := make(chan struct{}), make(chan struct{})
	l.errands.add(func(ctx context.Context) error {
		l.release(ctx)
		close(held)
		select {
		case <-resumed:
		case <-time.After(longestHold):
		}
		return nil
	})
	select {
	case <-held:
	case <-l.errands.done:
	case <-ctx.Done():
		close(resumed)
		return nil, context.Cause(ctx)
	}
	return func() { close(resumed) }, nil
}

// attach starts a model's steps on the share that it has loaded.
func (l *loop) attach(m *Model) {
	l.do(func(ctx context.Context) {
		if l.halting {
			return
		}
		m.failure.Store(nil)
		m.Leader.Adopt(m.Status().Plan)
		l.models = withModel(l.models, m)
		l.divideMemory(ctx)
		m.woken.Store(true)
	})
}

// detach ends them. Then the share is the caller's.
func (l *loop) detach(m *Model) { l.do(func(context.Context) { l.remove(m) }) }

func (l *loop) remove(m *Model) {
	if !slices.Contains(l.models, m) {
		return
	}
	if l.active == m {
		l.active = nil
	}
	l.models = withoutModel(l.models, m)
	m.Leader.Pause()
}

// check takes a model out if its steps have failed, and leaves the rest to the orders.
func (l *loop) check(ctx context.Context, m *Model, err error) {
	if err == nil {
		return
	}
	l.remove(m)
	m.share.free(ctx, err)
	m.failure.Store(new(err))
	l.group.errands.nudge()
}

// serveNext goes round the models that have something to do, and idles if none has.
func (l *loop) serveNext(ctx context.Context) {
	after := max(0, slices.IndexFunc(l.models, func(m *Model) bool { return m.id > l.served }))
	for i := range l.models {
		if m := l.models[(after+i)%len(l.models)]; m.waits() {
			m.woken.Store(false)
			m.wakeAt, l.served, l.servedAt = time.Time{}, m.id, time.Now()
			l.check(ctx, m, m.Leader.Run(ctx))
			return
		}
	}
	l.idle()
}

func (l *loop) idle() {
	var soonest time.Time
	for _, m := range l.models {
		soonest = sooner(soonest, m.wakeAt)
	}
	if soonest.IsZero() {
		<-l.errands.wake
		return
	}
	l.timer.Reset(time.Until(soonest))
	defer l.timer.Stop()
	select {
	case <-l.errands.wake:
	case <-l.timer.C:
	}
}

// sooner takes a zero time for never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// release takes the ranks from the model that has them.
func (l *loop) release(ctx context.Context) {
	m := l.active
	if m == nil {
		return
	}
	l.active = nil
	err := m.share.worker.Stop(ctx)
	m.share.worker.Rest()
	l.check(ctx, m, err)
}

// meet returns once a model's ranks have done all its steps.
func (l *loop) meet(ctx context.Context, m *Model) error {
	l.release(ctx)
	if failure := m.failure.Load(); failure != nil {
		return *failure
	}
	if err := m.share.call(ctx, meet); err != nil {
		return err
	}
	return collectives.Barrier(ctx, m.share.comm)
}

// Wake has the Leader run soon. It is safe to call from any goroutine.
func (m *Model) Wake() {
	m.woken.Store(true)
	m.group.loop.errands.nudge()
}

// These methods are for the Leader's Run and Resize.

// WakeAfter has it run again by then.
func (m *Model) WakeAfter(d time.Duration) { m.wakeAt = time.Now().Add(d) }

// TakeRanks has the other ranks follow this model. It comes before any use of the Worker.
func (m *Model) TakeRanks(ctx context.Context) error {
	l := m.group.loop
	if l.active == m {
		return nil
	}
	l.release(ctx)
	l.active = m
	return m.share.call(ctx, run)
}

// OthersWait reports whether another model has something to do.
func (m *Model) OthersWait() bool {
	return slices.ContainsFunc(m.group.loop.models, func(other *Model) bool { return other != m && other.waits() })
}

// MustMakeWay reports whether Run should return.
func (m *Model) MustMakeWay() bool {
	l := m.group.loop
	return l.errands.waiting.Load() > 0 || m.OthersWait() && time.Since(l.servedAt) >= TimeSlice
}

func (m *Model) waits() bool {
	return m.woken.Load() || !m.wakeAt.IsZero() && time.Until(m.wakeAt) <= 0
}
