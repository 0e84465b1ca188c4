package p2p

import (
	"context"
	"errors"
	"slices"
)

var errTwoEngines = errors.New("the requests belong to different jobs or ranks; wait for those of each apart")

// awaitHeld is await for requests that a user holds. It does not expect the mutex.
func (e *Engine) awaitHeld(ctx context.Context, requests []*Request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for len(requests) > 0 {
		// To drive for an outside request would keep the links from the goroutine that works on it.
		i := slices.IndexFunc(requests, func(r *Request) bool { return r.outside })
		if i < 0 {
			e.await(ctx, requests)
			return
		}
		e.await(ctx, requests[:i])
		if !requests[i].done {
			e.park(ctx, requests[i])
		}
		requests = requests[i+1:]
	}
}

// mostAtOnce bounds the requests that each turn looks at, so that many take linear time.
const mostAtOnce = 64

// WaitAll waits for each request that is not nil, and returns the first of their errors.
// It cancels them if ctx ends first.
func WaitAll(ctx context.Context, held []*Request) (err error) {
	some := make([]*Request, 0, mostAtOnce)
	flush := func() {
		if len(some) > 0 {
			some[0].group.engine.awaitHeld(ctx, some)
			some = some[:0]
		}
	}
	for _, r := range held {
		switch {
		case r == nil:
		case r.flight != nil:
			_, _ = r.Wait(ctx) // a trace shows whom each waited for
		case !r.Over():
			if len(some) == mostAtOnce || len(some) > 0 && some[0].group.engine != r.group.engine {
				flush()
			}
			some = append(some, r)
		}
	}
	flush()
	for i := 0; i < len(held) && err == nil; i++ {
		if held[i] != nil {
			_, err = held[i].Result()
		}
	}
	return err
}

// choice is a call of WaitAny.
type choice struct {
	first *Request // ends once any of them has
	among []*Request
}

// WaitAny returns the index of the first request that is over, as soon as one is, or -1 if
// all are nil. It cancels none.
func WaitAny(ctx context.Context, held []*Request) (int, error) {
	i := slices.IndexFunc(held, func(r *Request) bool { return r != nil })
	if i < 0 {
		return -1, nil
	}
	g := held[i].group
	if g == nil {
		return i, nil
	}
	if t := g.Trace; t != nil {
		defer t.Other().End()
	}
	isOver := func(r *Request) bool { return r != nil && r.Over() }
	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if i := slices.IndexFunc(held, isOver); i >= 0 {
		return i, nil
	}
	c := e.background.newChoice()
	for _, r := range held {
		if r != nil {
			c.among = append(c.among, r)
		}
	}
	if err := e.choose(ctx, c); err != nil {
		return -1, g.Explain("WaitAny", err)
	}
	return slices.IndexFunc(held, isOver), nil
}

func (b *background) newChoice() (c *choice) {
	if n := len(b.spareChoices) - 1; n >= 0 {
		c, b.spareChoices = b.spareChoices[n], b.spareChoices[:n]
		return c
	}
	return new(choice)
}

// choose waits for any request of c, and then recycles c.
func (e *Engine) choose(ctx context.Context, c *choice) error {
	b := &e.background
	defer func() {
		clear(c.among)
		c.among = c.among[:0]
		b.spareChoices = append(b.spareChoices, c)
	}()
	if slices.ContainsFunc(c.among, func(r *Request) bool { return r.group.engine != e }) {
		return errTwoEngines
	}
	first := e.newRequest()
	c.first, first.choice, first.member = first, c, Any
	first.group, first.peer = c.among[0].group, c.among[0].peer
	drives := false
	for _, r := range c.among {
		r.watched = true
		drives = drives || !r.outside
		if r.peer != first.peer {
			first.peer = nil
		}
	}
	b.choices = append(b.choices, c)
	if drives {
		e.await(ctx, []*Request{first})
	} else {
		e.park(ctx, first)
	}
	b.choices = slices.DeleteFunc(b.choices, func(other *choice) bool { return other == c })
	return e.collect([]*Request{first})
}

// endChoicesOf follows the end of r.
func (b *background) endChoicesOf(r *Request) {
	for _, c := range b.choices {
		if slices.Contains(c.among, r) {
			c.first.end(nil)
		}
	}
}

// end is finish for a request that has no buffer, and may have ended already.
func (r *Request) end(err error) {
	if !r.done {
		r.err = err
		r.complete()
	}
}

// overdue records a long wait, as one for the request that best explains it.
func (c *choice) overdue(ctx context.Context) *longWait {
	rec, cause := &c.first.group.engine.recorder, c.among[0]
	for _, r := range c.among {
		if r.outside {
			return nil
		}
		if !r.whole && (r.matched || r.moved > 0) {
			return rec.begin(ctx, r)
		}
		if len(r.group.members) > len(c.first.group.members) {
			c.first.group = r.group
		}
	}
	if c.first.peer == nil && len(c.among) > 1 {
		cause = c.first
	}
	return rec.begin(ctx, cause)
}
