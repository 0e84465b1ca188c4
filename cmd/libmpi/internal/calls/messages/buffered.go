package messages

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

// buffer is one that the program has attached for buffered sends. It only sets how many bytes
// may wait: the copies lie on the heap, where no gap between them can make a send fail.
type buffer struct {
	address abi.Address
	size    int // unless address is abi.BufferAutomatic

	used   int
	sends  []bufferedSend // oldest first
	reapAt int            // twice as many as the last look at them all left
	err    error          // of the first that failed, until a call reports it
}

type bufferedSend struct {
	request *ranks.Request
	comm    *object.Comm // held
	bytes   int
}

// buffers has those of communicators, and at nil that of the process.
var buffers = struct {
	sync.Mutex
	of map[*object.Comm]*buffer
}{of: make(map[*object.Comm]*buffer)}

func init() { object.AtFinalize(detachAll) }

// reap forgets the sends that are over: the oldest ones, or if thorough all.
func (b *buffer) reap(thorough bool) {
	for len(b.sends) > 0 && b.ended(b.sends[0]) {
		b.sends[0] = bufferedSend{}
		b.sends = b.sends[1:]
	}
	if thorough || len(b.sends) > b.reapAt {
		b.sends = slices.DeleteFunc(b.sends, b.ended)
		b.reapAt = 2 * len(b.sends)
	}
}

// ended lets go of what a send holds, if it is over, and reports whether it is.
func (b *buffer) ended(s bufferedSend) bool {
	if !s.request.Over() {
		return false
	}
	if _, err := s.request.Wait(context.Background()); err != nil && b.err == nil {
		b.err = fmt.Errorf("an earlier buffered send has failed: %w", err)
	}
	b.used -= s.bytes
	s.comm.Release()
	return true
}

func (b *buffer) fits(bytes int) bool {
	return b.address == abi.BufferAutomatic || b.used+bytes <= b.size
}

// makeRoom moves messages on for as long as that ends a send, or until bytes more fit.
func (b *buffer) makeRoom(bytes int) error {
	b.reap(false)
	for !b.fits(bytes) && len(b.sends) > 0 && b.sends[0].request.Test() {
		b.reap(false)
	}
	if !b.fits(bytes) {
		b.reap(true)
	}
	if !b.fits(bytes) {
		return object.Errorf(abi.ErrBuffer, "the message has %d bytes, but only %d of the attached buffer's %d are free; attach a larger one, or MPI_BUFFER_AUTOMATIC",
			bytes, b.size-b.used, b.size)
	}
	return b.takeError()
}

func (b *buffer) takeError() error {
	err := b.err
	b.err = nil
	return err
}

func (t *transfer) sendBuffered(call *object.Call) error {
	if t.peer == ranks.Nobody {
		return nil
	}
	buffers.Lock()
	defer buffers.Unlock()
	b, bytes := cmp.Or(buffers.of[t.comm], buffers.of[nil]), t.view.Len()
	if b == nil {
		return object.Errorf(abi.ErrBuffer, "no buffer is attached for the message's %d bytes; call MPI_Buffer_attach first", bytes)
	}
	if err := b.makeRoom(bytes); err != nil || t.trySend() {
		return err
	}
	copied := *t
	if err := copied.sendFromCopy(call); err != nil {
		return err
	}
	t.comm.Hold()
	b.used += bytes
	b.sends = append(b.sends, bufferedSend{ranks.StartSend(t.comm.Ranks, t.peer, t.tag, copied.view), t.comm, bytes})
	return nil
}

func mpiBsend(call *object.Call, buf abi.Address, count int, datatype *object.Datatype, dest, tag int, comm *object.Comm) error {
	var t transfer
	if err := t.outgoing(buf, count, datatype, dest, tag, comm); err != nil {
		return err
	}
	return t.sendBuffered(call)
}

func mpiIbsend(call *object.Call, buf abi.Address, count int, datatype *object.Datatype, dest, tag int, comm *object.Comm) (*object.Request, error) {
	return object.Sent, mpiBsend(call, buf, count, datatype, dest, tag, comm)
}

func mpiBsendInit(_ *object.Call, buf abi.Address, count int, datatype *object.Datatype, dest, tag int, comm *object.Comm) (*object.Request, error) {
	t := new(transfer)
	if err := t.outgoing(buf, count, datatype, dest, tag, comm); err != nil {
		return nil, err
	}
	return object.NewPersistent(comm, func(call *object.Call) (*object.Request, error) { return object.Sent, t.sendBuffered(call) }), nil
}

// mpiCommAttachBuffer, like those below, takes a nil comm for the process.
func mpiCommAttachBuffer(_ *object.Call, comm *object.Comm, address abi.Address, size int) error {
	buffers.Lock()
	defer buffers.Unlock()
	switch {
	case buffers.of[comm] != nil:
		return object.Errorf(abi.ErrOther, "a buffer is attached already; detach it first")
	case address == abi.BufferAutomatic:
		size = 0
	case size < 0:
		return object.Errorf(abi.ErrArg, "size is %d; give the buffer's bytes", size)
	case address == 0 && size > 0:
		return object.Errorf(abi.ErrBuffer, "buffer is a null pointer, but its size is %d", size)
	}
	buffers.of[comm] = &buffer{address: address, size: size}
	return nil
}

// flusher returns a function that waits for the sends that a buffer has now.
func flusher(comm *object.Comm) func(context.Context) error {
	buffers.Lock()
	defer buffers.Unlock()
	b := cmp.Or(buffers.of[comm], new(buffer))
	requests := make([]*ranks.Request, len(b.sends))
	for i, s := range b.sends {
		requests[i] = s.request
	}
	return func(ctx context.Context) error {
		_ = ranks.WaitAll(ctx, requests...) // reap finds the errors
		buffers.Lock()
		defer buffers.Unlock()
		b.reap(true)
		return b.takeError()
	}
}

func mpiCommFlushBuffer(call *object.Call, comm *object.Comm) error {
	return flusher(comm)(call.Context())
}

func mpiCommIflushBuffer(_ *object.Call, comm *object.Comm) *object.Request {
	return object.Go(comm, flusher(comm))
}

// detach waits for a buffer's sends, and returns it. With none attached, that is an empty one.
func detach(call *object.Call, comm *object.Comm) (*buffer, error) {
	for {
		err := flusher(comm)(call.Context())
		buffers.Lock()
		b := cmp.Or(buffers.of[comm], new(buffer))
		idle := len(b.sends) == 0 // or another thread has sent meanwhile
		if idle {
			delete(buffers.of, comm)
		}
		buffers.Unlock()
		if idle || err != nil {
			return b, err
		}
	}
}

func mpiCommDetachBuffer(call *object.Call, comm *object.Comm, result abi.Address) (int, error) {
	b, err := detach(call, comm)
	*abi.At[abi.Address](result) = b.address
	return b.size, err
}

func detachAll(call *object.Call) (err error) {
	buffers.Lock()
	comms := slices.Collect(maps.Keys(buffers.of))
	buffers.Unlock()
	for _, comm := range comms {
		_, failure := detach(call, comm)
		err = cmp.Or(err, failure)
	}
	return err
}

func mpiBufferAttach(call *object.Call, address abi.Address, size int) error {
	return mpiCommAttachBuffer(call, nil, address, size)
}

func mpiBufferDetach(call *object.Call, result abi.Address) (int, error) {
	return mpiCommDetachBuffer(call, nil, result)
}

func mpiBufferFlush(call *object.Call) error { return mpiCommFlushBuffer(call, nil) }

func mpiBufferIflush(*object.Call) *object.Request { return object.Go(nil, flusher(nil)) }
