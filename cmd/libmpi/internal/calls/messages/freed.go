package messages

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

// freed has the requests that go on although the program has freed them.
var freed orphans

type orphans struct {
	mu       sync.Mutex
	requests []*object.Request
	reapAt   int // twice as many as the last look left, so that each costs constant time
}

func init() { object.AtFinalize(freed.flush) }

// add takes over an active request. Its error may be that of an earlier one, which no other
// call could report.
func (o *orphans) add(call *object.Call, r *object.Request) error {
	if r.Awaited() == nil {
		return dispose(call, r)
	}
	r.Disown()
	return disposeAll(call, o.exchange(r))
}

// exchange keeps r, and now and then returns those that are over.
func (o *orphans) exchange(r *object.Request) (over []*object.Request) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.requests = append(o.requests, r)
	if len(o.requests) < o.reapAt {
		return nil
	}
	o.requests = slices.DeleteFunc(o.requests, func(r *object.Request) bool {
		if r.Awaited() != nil {
			return false
		}
		over = append(over, r)
		return true
	})
	o.reapAt = 2 * len(o.requests)
	return over
}

// flush waits for all but the receives, for which no message need ever come. Those stay
// posted until every rank has flushed its sends.
func (o *orphans) flush(call *object.Call) error {
	o.mu.Lock()
	requests := o.requests
	o.requests = nil
	o.mu.Unlock()
	return disposeAll(call, slices.DeleteFunc(requests, func(r *object.Request) bool { return r.Receives() && r.Awaited() != nil }))
}

func dispose(call *object.Call, r *object.Request) error {
	if err := cmp.Or(r.Wait(call.Context(), nil), r.Free()); err != nil {
		return fmt.Errorf("a request that was freed has failed: %w", err)
	}
	return nil
}

func disposeAll(call *object.Call, requests []*object.Request) (err error) {
	for _, r := range requests {
		err = cmp.Or(err, dispose(call, r))
	}
	return err
}
