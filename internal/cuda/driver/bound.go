package driver

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"github.com/goclust/goclust/internal/messaging/elem"
)

// ErrClosed is the result of every call after Bound.End.
var ErrClosed = errors.New("the GPU has been closed; close it after its last use")

// Bound is the API for one context.
type Bound struct {
	*API
	Context Context

	mu    sync.RWMutex
	ended bool
}

// Do makes calls in order until one fails. A context is current to a thread and
// goroutines change threads, so Do holds one, and leaves it as it was.
func (b *Bound) Do(calls ...func() Result) error {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if b.ended {
		return ErrClosed
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := b.CtxPushCurrent(b.Context).Err(); err != nil {
		return err
	}
	defer func() { _ = b.CtxPopCurrent(nil) }() // the push has worked
	for _, call := range calls {
		if err := call().Err(); err != nil {
			return err
		}
	}
	return nil
}

// End waits for the calls of Do that are under way, and makes later ones fail.
func (b *Bound) End() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ended = true
}

// Pending returns nil if a stream is idle. Otherwise the caller must call the
// result, once, which waits for the work that the stream held.
func (b *Bound) Pending(stream uintptr) func(context.Context) error {
	if stream == elem.NoStream {
		return nil
	}
	s := Stream(stream)
	err := b.Do(func() Result { return b.StreamQuery(s) })
	if err == nil {
		return nil
	}
	var mark Event
	if errors.Is(err, NotReady) {
		err = b.Do(
			func() Result { return b.EventCreate(&mark, EventDisableTiming) },
			func() Result { return b.EventRecord(mark, s) })
	}
	return func(ctx context.Context) error {
		if err == nil {
			err = b.poll(ctx, mark)
		}
		if mark != 0 {
			_ = b.Do(func() Result { return b.EventDestroy(mark) }) // it fails only if the context has
		}
		return err
	}
}

// spinFor is long enough that a nap adds at most a twentieth to any wait.
const spinFor, nap = 20 * time.Millisecond, time.Millisecond

// poll waits for an event. The driver's own waits cannot be cancelled.
func (b *Bound) poll(ctx context.Context, e Event) error {
	for start := time.Now(); ; {
		switch err := b.Do(func() Result { return b.EventQuery(e) }); {
		case !errors.Is(err, NotReady):
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case time.Since(start) < spinFor:
			runtime.Gosched()
		default:
			time.Sleep(nap)
		}
	}
}

// Memory returns n bytes at an address as a slice, which the host must not read.
func Memory(a Address, n int) []byte { return unsafe.Slice(*(**byte)(unsafe.Pointer(&a)), n) }

// AddressOf undoes Memory.
func AddressOf(memory []byte) Address {
	return Address(uintptr(unsafe.Pointer(unsafe.SliceData(memory))))
}
