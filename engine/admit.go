package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// An admission keeps the calls that hold logits to the number that the plan has
// room for. The others wait in the order of asking.
type admission struct {
	mu           sync.Mutex
	limit, taken int
	waiting      []*applicant
}

type applicant struct {
	places   int
	admitted chan struct{}
}

// setLimit lets the calls that are under way finish, whatever the new limit.
func (a *admission) setLimit(limit int) {
	a.change(func() { a.limit = limit })
}

func (a *admission) currentLimit() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.limit
}

// enter waits for some places, and returns what gives them back.
func (a *admission) enter(ctx context.Context, places int) (leave func(), err error) {
	me := &applicant{places, make(chan struct{})}
	a.change(func() { a.waiting = append(a.waiting, me) })
	leave = func() {
		a.change(func() {
			if i := slices.Index(a.waiting, me); i >= 0 {
				a.waiting = slices.Delete(a.waiting, i, i+1)
			} else {
				a.taken -= places
			}
		})
	}
	select {
	case <-me.admitted:
		return leave, nil
	case <-ctx.Done():
		leave()
		return nil, context.Cause(ctx)
	}
}

// change does something under the mutex, and then admits whom it can.
func (a *admission) change(do func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	do()
	for len(a.waiting) > 0 && (a.taken == 0 || a.taken+a.waiting[0].places <= a.limit) {
		a.taken += a.waiting[0].places
		close(a.waiting[0].admitted)
		a.waiting = slices.Delete(a.waiting, 0, 1)
	}
}

// extraRows returns the rows of logits that an answer keeps for speculation.
func (m *Model) extraRows() int {
	if m.draft != nil {
		return cmp.Or(m.opts.Speculate, draftGuesses) + 1
	}
	return m.opts.Speculate
}
