package group

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/ranks"
)

// The phases of an arrangement on rank 0.
const (
	preparing int32 = iota // it may still be given up at no cost
	switching              // the old plan has ended
	abandoned
)

// An arrangement is one rank's part in planning and loading a model. It runs beside the
// orders, and has the model's Comm, weights and share until it is done.
type arrangement struct {
	model *Model
	kind  int64 // of the order
	// Of so many ranks, the first may get shares. The rest are leaving.
	size, planners int

	cancel  context.CancelCauseFunc
	done    chan struct{}
	outcome error

	// The rest is for rank 0.
	purpose    purpose
	again      bool  // it is a retry at growing, which measures the idle ranks anew
	candidates []int // the planners' ranks in the whole job
	before     *Status
	fileState  string

	phase   atomic.Int32
	decided atomic.Pointer[Status]
	claim   *claim // of a move, which takes effect at the switch
	paused  time.Time
	unused  []Member // if the old plan stands
}

func (m *Model) prepareAside(c *ranks.Comm, o order) *arrangement {
	m.comm, m.commOpen = c, true
	m.aside = &arrangement{model: m, kind: o.kind, size: c.Size(), planners: int(o.planners), done: make(chan struct{})}
	return m.aside
}

func (a *arrangement) start(ctx context.Context, work func(context.Context) error) {
	ctx, a.cancel = context.WithCancelCause(ctx)
	go func() {
		a.outcome = work(ctx)
		a.cancel(nil)
		close(a.done)
		a.model.group.errands.nudge()
	}()
}

// abandon reports whether the old plan can no longer be ended by this arrangement.
func (a *arrangement) abandon() bool {
	return a.phase.CompareAndSwap(preparing, abandoned) || a.phase.Load() == abandoned
}

// cutShort ends the arrangement, if there is one, on every rank, and waits for it on this one.
func (m *Model) cutShort(cause error) {
	if a := m.aside; a != nil {
		m.comm.Revoke(cause)
		a.cancel(cause)
		<-a.done
	}
}

// rejoin waits for the arrangement, if there is one, and returns its outcome.
func (m *Model) rejoin() error {
	a := m.aside
	if a == nil {
		return nil
	}
	<-a.done
	m.aside = nil
	return a.outcome
}

// closeComm ends this rank's part in the arrangement's collectives. Without a cause it
// waits for the other ranks.
func (m *Model) closeComm(ctx context.Context, cause error) {
	if !m.commOpen {
		return
	}
	m.commOpen = false
	if cause != nil {
		m.comm.Revoke(cause)
	}
	_ = m.comm.Close(ranks.Idle(ctx)) // a rank that the plan needs shows its failure in the plan's own Comm
}
