package schedule

import (
	"context"
	"slices"
	"sync"
	"time"
)

// awayAfter is how long a caller may dwell on a token while others wait for its place.
const awayAfter = 50 * time.Millisecond

// An Admission keeps the calls that hold logits to the number that the plan has
// room for. The others wait in the order of asking. A call whose caller is away
// gives its place up, since that caller may be waiting for one of the others.
type Admission struct {
	mu            sync.Mutex
	limit, taken  int
	waiting, away []*Ticket
}

// A Ticket is one call's claim on some places.
type Ticket struct {
	admission *Admission
	places    int
	admitted  chan struct{}
	timer     *time.Timer

	// The admission's mutex guards these.
	holding bool
	free    func() // set while the caller has control
}

// setLimit lets the calls that are under way finish, whatever the new limit.
func (a *Admission) setLimit(limit int) {
	a.change(func() { a.limit = limit })
}

// Limit returns the number of places.
func (a *Admission) Limit() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.limit
}

// Taken returns how many of them are.
func (a *Admission) Taken() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.taken
}

// Enter waits for some places.
func (a *Admission) Enter(ctx context.Context, places int) (*Ticket, error) {
	t := &Ticket{admission: a, places: places, admitted: make(chan struct{}, 1)}
	return t, t.Resume(ctx)
}

// change does something under the mutex, and then admits whom it can.
func (a *Admission) change(do func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	do()
	for len(a.waiting) > 0 {
		switch next := a.waiting[0]; {
		case a.taken == 0 || a.taken+next.places <= a.limit:
			a.waiting = a.waiting[1:]
			a.taken += next.places
			next.holding = true
			next.admitted <- struct{}{}
		case len(a.away) > 0:
			a.away[0].free()
			a.away[0].release()
		default:
			return
		}
	}
}

// Pause hands control to the caller. Until Resume or Leave, the ticket may lose
// its places, and free is then called to drop the memory that they stand for.
func (t *Ticket) Pause(free func()) {
	a := t.admission
	a.change(func() { t.free = free })
	if t.timer != nil {
		t.timer.Reset(awayAfter)
		return
	}
	t.timer = time.AfterFunc(awayAfter, func() {
		a.change(func() {
			if t.holding && t.free != nil && !slices.Contains(a.away, t) {
				a.away = append(a.away, t)
			}
		})
	})
}

// Resume waits for the places, unless the ticket still has them.
func (t *Ticket) Resume(ctx context.Context) error {
	a, kept := t.admission, false
	a.change(func() {
		t.free, a.away, kept = nil, without(a.away, t), t.holding
		if !kept {
			a.waiting = append(a.waiting, t)
		}
	})
	if kept {
		return nil
	}
	select {
	case <-t.admitted:
		return nil
	case <-ctx.Done():
		t.Leave()
		return context.Cause(ctx)
	}
}

// Leave gives the places back for good. It may be called twice.
func (t *Ticket) Leave() {
	if t.timer != nil {
		t.timer.Stop()
	}
	a := t.admission
	a.change(func() {
		if t.holding {
			t.release()
		} else {
			a.waiting = without(a.waiting, t)
		}
	})
}

func (t *Ticket) release() {
	a := t.admission
	a.taken -= t.places
	t.holding, a.away = false, without(a.away, t)
}

func without(tickets []*Ticket, t *Ticket) []*Ticket {
	return slices.DeleteFunc(tickets, func(other *Ticket) bool { return other == t })
}
