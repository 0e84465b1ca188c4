// Package ring is a queue of bytes in shared memory, between one writer and one
// reader. Neither ever waits: each can ask the other to be woken, and the caller
// does the waking.
package ring

import (
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/goclust/goclust/internal/messaging/frame"
)

// line keeps a word apart from the others. Processors fetch cache lines in pairs.
type line struct {
	atomic.Uint64
	_ [120]byte
}

// control is the shared state of a ring. All zero is an empty one.
type control struct {
	written, read              line // bytes since the start
	readerSleeps, writerSleeps line
}

// ControlSize is the memory that a ring needs besides its data.
const ControlSize = int(unsafe.Sizeof(control{}))

// stride is how much a writer copies before the reader may start on it.
const stride = 32 << 10

// end is what both ends keep. Each has its own count, and an old value of the
// other's, so that it seldom touches the other's cache line.
type end struct {
	shared        *control
	data          []byte
	written, read uint64
}

func newEnd(shared, data []byte) end {
	return end{shared: (*control)(unsafe.Pointer(&shared[:ControlSize][0])), data: data}
}

// span returns up to n bytes from a position, as far as the end of the memory.
// Whatever the other process has written to the counts, it stays inside.
func (e *end) span(position, n uint64) []byte {
	rest := e.data[position&uint64(len(e.data)-1):]
	return rest[:min(n, uint64(len(rest)))]
}

// claim reports whether the other end sleeps, once for each time that it does.
func claim(sleeps *line) bool { return sleeps.Load() != 0 && sleeps.Swap(0) != 0 }

// Writer is the end that fills a ring.
type Writer struct{ end }

// NewWriter takes ControlSize bytes of shared, and data whose length is a power
// of two. The Reader must be given the same memory.
func NewWriter(shared, data []byte) Writer { return Writer{newEnd(shared, data)} }

// room returns the free bytes. It looks again only if it knows of fewer than want.
func (w *Writer) room(want int) uint64 {
	if uint64(len(w.data))-(w.written-w.read) < uint64(want) {
		w.read = w.shared.read.Load()
	}
	return uint64(len(w.data)) - (w.written - w.read)
}

// Write copies as much of bufs as there is room for. It calls wake if the
// reader sleeps.
func (w *Writer) Write(bufs [][]byte, wake func()) int {
	start, published := w.written, w.written
copying:
	for _, b := range bufs {
		for len(b) > 0 {
			want := min(len(b), stride)
			n := copy(w.span(w.written, w.room(want)), b[:want])
			if n == 0 {
				break copying
			}
			b, w.written = b[n:], w.written+uint64(n)
			if w.written-published >= stride {
				published = w.publish(wake)
			}
		}
	}
	if w.written != published {
		w.publish(wake)
	}
	return int(w.written - start)
}

// Reserve returns the next n bytes of the ring, if they are free and in one piece.
func (w *Writer) Reserve(n int) []byte {
	if free := w.span(w.written, w.room(n)); len(free) >= n {
		return free[:n]
	}
	return nil
}

// Commit hands the reader n bytes that Reserve returned. See Write for wake.
func (w *Writer) Commit(n int, wake func()) {
	w.written += uint64(n)
	w.publish(wake)
}

func (w *Writer) publish(wake func()) uint64 {
	if runtime.GOARCH == "amd64" {
		// Stores stay in order there. An atomic one would wait for the data's cache
		// lines before it asked for its own. The swap below is the fence.
		*(*uint64)(unsafe.Pointer(&w.shared.written.Uint64)) = w.written
	} else {
		w.shared.written.Store(w.written)
	}
	if w.shared.readerSleeps.Swap(0) != 0 {
		wake()
	}
	return w.written
}

// Ready reports whether there is room.
func (w *Writer) Ready() bool { return w.room(1) > 0 }

// Sleep asks to be woken when room is made. The caller must then check Ready.
func (w *Writer) Sleep() { w.shared.writerSleeps.Store(1) }

// Rise takes back Sleep.
func (w *Writer) Rise() { claim(&w.shared.writerSleeps) }

// Reader is the end that empties a ring, in whole blocks.
type Reader struct {
	end
	published uint64
}

// NewReader returns the other end of NewWriter.
func NewReader(shared, data []byte) Reader { return Reader{end: newEnd(shared, data)} }

// Ready reports whether a block has arrived.
func (r *Reader) Ready() bool {
	if r.written == r.read {
		r.written = r.shared.written.Load() &^ (frame.Block - 1)
		// A short frame is then fetched along with the count, and not after it.
		r.touch(r.read)
		r.touch(r.read + frame.Block)
	}
	return r.written != r.read
}

func (r *Reader) touch(position uint64) {
	atomic.LoadUint32((*uint32)(unsafe.Pointer(&r.data[position&uint64(len(r.data)-1)])))
}

// Peek returns blocks that have arrived, where they lie. It holds back some of a
// full ring, so that the writer can refill one part while another is read.
func (r *Reader) Peek() []byte {
	if !r.Ready() {
		return nil
	}
	return r.span(r.read, min(r.written-r.read, uint64(len(r.data)/4)))
}

// Discard frees n bytes, and reports whether the writer must be woken. The
// writer hears of room only in large steps. That cannot stall it: if it sees no
// room, more than a step is still to be read.
func (r *Reader) Discard(n int) (wake bool) {
	r.read += uint64(n)
	if r.read-r.published < uint64(len(r.data)/8) {
		return false
	}
	r.published = r.read
	r.shared.read.Store(r.read)
	return claim(&r.shared.writerSleeps)
}

// Sleep asks to be woken when bytes arrive. The caller must then check Ready.
func (r *Reader) Sleep() { r.shared.readerSleeps.Store(1) }

// Rise takes back Sleep.
func (r *Reader) Rise() { claim(&r.shared.readerSleeps) }
