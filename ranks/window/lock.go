package window

import (
	"context"
	"fmt"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/p2p"
)

// Lock waits until this rank alone holds the lock of the target's part. The target takes
// no part in it, and ranks get a lock in the order in which they asked. A lock excludes
// only those who ask for it: no other call needs one.
//
// It is the rank that holds a lock, and asking for one that it holds or awaits is an error.
func (w *Window[T]) Lock(ctx context.Context, target int) error {
	return w.core.explain("Lock", w.core.onLock(ctx, target, func() error { return w.core.lock(ctx, target, exclusive) }))
}

// LockShared is [Window.Lock], except that any number of ranks may hold it in this way at once.
func (w *Window[T]) LockShared(ctx context.Context, target int) error {
	return w.core.explain("LockShared", w.core.onLock(ctx, target, func() error { return w.core.lock(ctx, target, shared) }))
}

// Unlock completes this rank's calls to the target, and then gives up the lock of its part.
func (w *Window[T]) Unlock(ctx context.Context, target int) error {
	return w.core.explain("Unlock", w.core.onLock(ctx, target, func() error { return w.core.unlock(ctx, target) }))
}

// LockAll is [Window.LockShared] on every part. It waits for them in the order of their
// ranks, so it cannot deadlock with others that keep that order.
func (w *Window[T]) LockAll(ctx context.Context) error {
	return w.core.explain("LockAll", w.core.onLock(ctx, 0, func() error { return w.core.lockAll(ctx) }))
}

// UnlockAll is [Window.Unlock] on every part whose lock this rank holds.
func (w *Window[T]) UnlockAll(ctx context.Context) error {
	if t := w.core.group.Trace; t != nil {
		defer t.Other().End()
	}
	// This way the round trips overlap.
	if err := w.core.flush(ctx, nil, true); err != nil {
		return w.core.explain("UnlockAll", err)
	}
	return w.core.explain("UnlockAll", w.core.onLock(ctx, 0, func() error { return w.core.unlockHeld(ctx) }))
}

// asking stands in core.holds for a lock that is on its way.
const asking = modeMask

// onLock makes the checks that all calls on locks share, and keeps the memory mapped for call.
func (w *core) onLock(ctx context.Context, target int, call func() error) error {
	if t := w.group.Trace; t != nil {
		defer t.Other().End()
	}
	w.mapped.RLock()
	defer w.mapped.RUnlock()
	if p, _, err := w.locate(ctx, target, 0, w.typ, 0); p == nil {
		return err
	}
	return call()
}

func (w *core) claim(target int) error {
	if !w.holds[target].CompareAndSwap(0, asking) {
		return fmt.Errorf("this rank already holds or awaits the lock of %v; let its goroutines take turns", w.comm.Member(target))
	}
	return nil
}

func (w *core) lock(ctx context.Context, target int, m mode) error {
	if err := w.claim(target); err != nil {
		return err
	}
	return w.awaitLock(ctx, target, m)
}

// awaitLock joins the queue of a part that this rank has claimed.
func (w *core) awaitLock(ctx context.Context, target int, m mode) (err error) {
	p, sleeps := &w.parts[target], true
	if p.queue == nil {
		err = p.remote.tell(ctx, takeLock, m)
	} else {
		ticket := p.queue.ask(m)
		sleeps = !p.queue.watch(ticket) && p.queue.sleep(w.comm.Rank(), ticket)
	}
	if err == nil && sleeps {
		_, err = w.awaitGrant(ctx, target, p2p.Any)
	}
	if err == nil {
		w.holds[target].Store(uint64(m))
	}
	return err
}

// refusal is what the answer to a tryLock has in place of an empty grant.
var refusal = []byte{0}

// awaitGrant revokes the Window if it fails, since a ticket cannot be given back.
func (w *core) awaitGrant(ctx context.Context, target, from int) (granted bool, err error) {
	room := borrowPiece(len(refusal))
	defer pieces.Put(room)
	status, err := w.group.Do(ctx, transfer(false, from, grantTag+int32(target), elem.Span{Bytes: *room}))
	if err != nil {
		return false, giveUp(ctx, w.group, err)
	}
	return status.Count == 0, nil
}

func (w *core) lockAll(ctx context.Context) error {
	for target := range w.parts {
		if err := w.claim(target); err != nil {
			for claimed := range target {
				w.holds[claimed].Store(0)
			}
			return err
		}
	}
	first, err := w.tryAll(ctx)
	if err != nil {
		return err
	}
	// To wait for one while holding a later one could deadlock.
	for target := first; target < len(w.parts) && err == nil; target++ {
		if w.holds[target].Load() != asking {
			err = w.leave(ctx, target, shared)
			w.holds[target].Store(asking)
		}
	}
	for target := first; target < len(w.parts) && err == nil; target++ {
		err = w.awaitLock(ctx, target, shared)
	}
	return err
}

// tryAll takes in one round trip each shared lock that needs no wait. It returns the first
// rank whose lock does, or else the size.
func (w *core) tryAll(ctx context.Context) (first int, err error) {
	for target := range w.parts {
		if p := &w.parts[target]; p.queue == nil {
			if err := p.remote.tell(ctx, tryLock, shared); err != nil {
				return 0, err
			}
		}
	}
	first = len(w.parts)
	for target := range w.parts {
		var granted bool
		if q := w.parts[target].queue; q != nil {
			granted = q.try(shared)
		} else if granted, err = w.awaitGrant(ctx, target, target); err != nil {
			return 0, err
		}
		if granted {
			w.holds[target].Store(uint64(shared))
		} else {
			first = min(first, target)
		}
	}
	return first, nil
}

// held returns the mode in which this rank holds a part's lock, or 0.
func (w *core) held(target int) mode {
	if m := w.holds[target].Load(); m != asking {
		return mode(m)
	}
	return 0
}

func (w *core) unlock(ctx context.Context, target int) error {
	m := w.held(target)
	if m == 0 || !w.holds[target].CompareAndSwap(uint64(m), asking) {
		return fmt.Errorf("this rank does not hold the lock of %v; unlock only what it has locked", w.comm.Member(target))
	}
	defer w.holds[target].Store(0)
	return w.leave(ctx, target, m)
}

func (w *core) unlockHeld(ctx context.Context) error {
	for target := range w.parts {
		if w.held(target) != 0 {
			if err := w.unlock(ctx, target); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *core) leave(ctx context.Context, target int, m mode) error {
	p := &w.parts[target]
	if p.queue == nil {
		return p.remote.unlock(ctx, m)
	}
	if p.remote != nil {
		p.remote.flush(ctx, true, true)
	}
	for rank := range p.queue.leave(m) {
		if _, err := w.group.Do(ctx, transfer(true, rank, grantTag+int32(target), elem.Span{})); err != nil {
			return giveUp(ctx, w.group, err)
		}
	}
	return w.group.Err()
}

// tell sends an order about the lock at once.
func (r *remote) tell(ctx context.Context, do action, m mode) error {
	return r.do(ctx, func() error { return r.sendOnLock(ctx, do, m) })
}

// sendOnLock leaves nothing more to confirm, since its order writes nothing.
func (r *remote) sendOnLock(ctx context.Context, do action, m mode) error {
	unanswered := r.unanswered
	if err := r.add(ctx, &order{action: do, size: uint64(m)}); err != nil {
		return err
	}
	r.unanswered = unanswered
	return r.sendBatch(ctx)
}

// unlock rides with the last writes, and takes no round trip if there are none to confirm.
func (r *remote) unlock(ctx context.Context, m mode) error {
	return r.do(ctx, func() error {
		if err := r.await(ctx); err != nil { // the target may still be sending what they read
			return err
		}
		if !r.unanswered && !r.unconfirmed {
			return r.sendOnLock(ctx, leaveLock, m)
		}
		if err := r.add(ctx, &order{action: leaveLock, size: uint64(m)}); err != nil {
			return err
		}
		if err := r.confirm(ctx); err != nil {
			return err
		}
		return r.await(ctx)
	})
}

// obeyOnLock acts on the queue for a rank that cannot map it.
func (t *target) obeyOnLock(from int, o *order) error {
	m, tag := mode(o.size), grantTag+int32(t.rank)
	switch {
	case m != exclusive && m != shared:
		return errGarbled
	case o.action == leaveLock:
		for rank := range t.queue.leave(m) {
			t.reply(rank, tag, nil)
		}
	case o.action == tryLock && !t.queue.try(m):
		t.reply(from, tag, refusal)
	case o.action == tryLock || !t.queue.sleep(from, t.queue.ask(m)):
		t.reply(from, tag, nil)
	}
	return nil
}
