package window

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/ranks"
)

// Window is memory of which each rank of a Comm holds a part, and which all of
// them can reach. T is a number, a bool, an array or struct of those, or [Mixed].
type Window[T any] struct{ core core }

// core is a Window without its type.
type core struct {
	comm  *ranks.Comm // the Window's own, so that its messages meet no others
	group *p2p.Group
	elements
	source

	parts       []part          // by rank
	remotes     []*remote       // of the parts that have one
	holds       []atomic.Uint64 // by rank: the mode in which this rank has the lock of that part
	forgetLocks func()          // for stall reports
	helpers     sync.WaitGroup

	// Every call holds mapped for reading, so that Close cannot take the memory
	// from under it.
	mapped sync.RWMutex
}

// source is where this rank's part comes from.
type source struct {
	count    int       // of the elements to allocate
	adjacent bool      // to the other ranks', for NewShared
	lent     elem.Span // by the program, to Over
	attached *regions  // by the program, to a Window from NewDynamic
}

// New is a collective that gives this rank a part of n elements, all zero. Ranks
// may pass different lengths, 0 included, but must agree on T.
func New[T any](ctx context.Context, c *ranks.Comm, n int) (*Window[T], error) {
	return create[T](ctx, c, source{count: n}, nil)
}

// create makes a Window whose part here is lent, or else comes from s.
func create[T any](ctx context.Context, c *ranks.Comm, s source, lent *elem.Span) (*Window[T], error) {
	parent := p2p.GroupOf(c)
	if t := parent.Trace; t != nil {
		defer t.Collective(0).End()
	}
	w := new(Window[T])
	w.core.source = s
	var err error
	if w.core.elements, err = elementsOf[T](); err == nil && lent != nil {
		err = w.core.borrow(ctx, parent, lent)
	}
	if err != nil {
		c.Revoke(err)
	} else if err = w.core.open(ctx, c); err == nil {
		return w, nil
	}
	return nil, parent.Explain("NewWindow", cause(err))
}

// cause strips the name of an inner call, which the user did not make.
func cause(err error) error {
	if inner, ok := err.(*ranks.OpError); ok { //nolint:errorlint // only the outermost name goes
		return inner.Err
	}
	return err
}

func (w *core) open(ctx context.Context, parent *ranks.Comm) (err error) {
	// Without this, Split would pair up with one that another rank has called.
	if err := p2p.GroupOf(parent).Meet(ctx, frame.NewWindow); err != nil {
		return err
	}
	if w.comm, err = parent.Split(ctx, 0, 0); err != nil {
		return err
	}
	w.group = p2p.GroupOf(w.comm)
	w.helpers.Go(func() { w.failWith(p2p.GroupOf(parent)) })
	w.holds = make([]atomic.Uint64, w.comm.Size())
	w.forgetLocks = w.group.DescribeLocks(p2p.Locks{FirstTag: grantTag, Holds: func(rank int) bool { return w.held(rank) != 0 }})
	if err := w.mapParts(ctx); err != nil {
		w.group.Revoke(err)
		_ = w.comm.Close(ctx) // it would only repeat err
		return errors.Join(err, w.release())
	}
	return nil
}

// failWith passes on the failure of the parent Comm. A rank that revokes that
// one will not come to the next Fence.
func (w *core) failWith(parent *p2p.Group) {
	select {
	case <-w.group.Failed():
	case <-parent.Failed():
		if err := parent.Err(); !errors.Is(err, ranks.ErrClosed) {
			w.group.Fail(err)
		}
	}
}

// Local returns this rank's part. One from [New] lies outside Go's heap, and using it
// after [Window.Close] crashes the program. Once closed, or on a GPU, Local returns nil.
func (w *Window[T]) Local() []T { return w.Mapped(w.core.comm.Rank()) }

// Mapped is [Window.Local] for any rank's part, or nil if that is not in this process's
// memory. Parts from [NewShared] always are, and those from [New] if the link to their
// rank is shm. It panics if there is no such rank.
func (w *Window[T]) Mapped(rank int) []T {
	w.core.mapped.RLock()
	defer w.core.mapped.RUnlock()
	p := &w.core.parts[rank]
	if p.gpu != nil || len(p.memory) == 0 {
		return nil
	}
	return elem.Slice[T](p.memory)
}

// Done returns a channel that is closed once the Window has failed or been closed. It is for
// those who use [Window.Mapped] alone, and so get no errors.
func (w *Window[T]) Done() <-chan struct{} { return w.core.group.Failed() }

// Len returns the number of elements in a rank's part, which for [ranks.Nobody] is
// 0. It panics if there is no such rank.
func (w *Window[T]) Len(rank int) int {
	if rank == ranks.Nobody {
		return 0
	}
	return w.core.parts[rank].count
}

// Flush waits until this rank's calls so far to some targets have taken effect,
// and its [StartGet] buffers are filled. With no targets it waits for all. The
// targets take no part in it.
func (w *Window[T]) Flush(ctx context.Context, targets ...int) error {
	if len(targets) == 1 && w.core.isComplete(targets[0]) {
		return nil
	}
	return w.core.explain("Flush", w.core.flush(ctx, targets, true))
}

// FlushLocal waits only until the buffers of this rank's Start calls to some targets, or
// with none to all, are filled. Its writes are then on their way, and need no other call.
func (w *Window[T]) FlushLocal(ctx context.Context, targets ...int) error {
	if len(targets) == 1 && w.core.isComplete(targets[0]) {
		return nil
	}
	return w.core.explain("FlushLocal", w.core.flush(ctx, targets, false))
}

// isComplete reports, in a few instructions, that a flush of a rank has nothing to do or to say.
func (w *core) isComplete(rank int) bool {
	return uint(rank) < uint(len(w.parts)) && w.parts[rank].remote == nil && !w.group.Broken() && w.group.Trace == nil
}

// flush fills the buffers of gets, and may confirm that writes have taken effect.
func (w *core) flush(ctx context.Context, targets []int, confirm bool) error {
	if t := w.group.Trace; t != nil {
		defer t.Other().End()
	}
	for _, rank := range targets {
		if err := w.checkRank(rank); err != nil {
			return err
		}
	}
	if len(w.remotes) == 0 {
		return w.group.Err() // the unlock at the end of a Put has completed its stores
	}
	w.mapped.RLock()
	defer w.mapped.RUnlock()
	// Asking all before waiting for any lets the round trips overlap.
	for _, wait := range [...]bool{false, true} {
		if len(targets) == 0 {
			for _, r := range w.remotes {
				r.flush(ctx, confirm, wait)
			}
		}
		for _, rank := range targets {
			if rank != ranks.Nobody && w.parts[rank].remote != nil {
				w.parts[rank].remote.flush(ctx, confirm, wait)
			}
		}
	}
	err := w.group.Err()
	if err != nil {
		w.group.Quiesce() // which ends any StartGet
	}
	return err
}

// Fence is a collective that returns once every rank's calls before it have
// taken effect. What a rank wrote to [Window.Local] before it, all see after it.
func (w *Window[T]) Fence(ctx context.Context) error {
	if t := w.core.group.Trace; t != nil {
		defer t.Collective(0).End()
	}
	return w.core.explain("Fence", w.core.fence(ctx))
}

func (w *core) fence(ctx context.Context) error {
	turn, err := w.group.Begin(ctx, &frame.Call{Collective: frame.Fence})
	if err != nil {
		return err
	}
	defer turn.End()
	if err := w.awaitPart(ctx); err != nil {
		return err
	}
	if err := w.flush(ctx, nil, true); err != nil {
		return err
	}
	return turn.Barrier(ctx)
}

// Close is a collective that completes every rank's calls, and frees the memory,
// or gives it back to the program. If the Window has failed, or ctx ends, it does
// the latter all the same, and returns that error without waiting for the others.
func (w *Window[T]) Close(ctx context.Context) error {
	if t := w.core.group.Trace; t != nil {
		defer t.Collective(0).End()
	}
	return w.core.explain("Close", w.core.close(ctx))
}

func (w *core) close(ctx context.Context) error {
	_ = w.awaitPart(ctx)
	_ = w.flush(ctx, nil, true) // its failure is the group's, which Close returns
	err := cause(w.comm.Close(ctx))
	if err == nil {
		w.group.AwaitUnshared(ctx)
	}
	return errors.Join(err, w.release())
}

// release frees the memory, once the closing of comm has ended all use of it.
func (w *core) release() (err error) {
	if len(w.lent.Bytes) > 0 {
		// A card's late write is harmless in pages that are unmapped, but these live on.
		// Every member lets go as soon as it hears of a failure, or else is lost.
		w.group.AwaitUnshared(context.Background())
	}
	w.helpers.Wait()
	w.forgetLocks()
	w.mapped.Lock()
	defer w.mapped.Unlock()
	for _, r := range w.remotes {
		if r.timer != nil {
			r.timer.Stop()
		}
	}
	for i := range w.parts {
		err = errors.Join(err, w.parts[i].unmap())
	}
	return err
}

func (w *core) checkRank(rank int) error {
	if uint(rank) >= uint(len(w.parts)) && rank != ranks.Nobody {
		return fmt.Errorf("there is no rank %d; ranks run from 0 to %d", rank, len(w.parts)-1)
	}
	return nil
}

func (w *core) explain(op string, err error) error {
	if err == nil {
		return nil
	}
	return w.group.Explain(op, err)
}
