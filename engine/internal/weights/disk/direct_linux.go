package disk

import (
	"os"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// OpenDirect opens a file for reads that pass by the page cache, or returns nil.
func OpenDirect(path string) *os.File {
	file, _ := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECT, 0)
	return file
}

// ReopenDirect is OpenDirect for an open file, whatever has become of its name.
func ReopenDirect(file *os.File) *os.File {
	return OpenDirect("/proc/self/fd/" + strconv.Itoa(int(file.Fd())))
}

// A Queue has direct reads under way in the kernel, so that they take no threads from
// computing. A nil one starts none.
type Queue struct {
	context  uintptr
	underWay int

	// These are passed to the kernel.
	request *request
	events  []event
	timeout unix.Timespec
}

// request and event are Linux's iocb and io_event.
type (
	request struct {
		tag        uint64
		_          [3]uint32 // the zero operation is to read
		fd         uint32
		buf, bytes uint64
		offset     int64
		_, _       uint64
	}
	event struct {
		tag, _    uint64
		result, _ int64
	}
)

// NewQueue returns one for so many reads at once, or nil if the system allows none.
func NewQueue(depth int) *Queue {
	q := &Queue{request: new(request), events: make([]event, depth)}
	if _, _, errno := unix.Syscall(unix.SYS_IO_SETUP, uintptr(depth), uintptr(unsafe.Pointer(&q.context)), 0); errno != 0 {
		return nil
	}
	return q
}

// Start reports whether it has begun a read into memory outside Go's heap. The file may be
// closed at once.
func (q *Queue) Start(tag int, file *os.File, buf []byte, offset int64) bool {
	if q == nil || file == nil {
		return false
	}
	*q.request = request{
		tag: uint64(tag), fd: uint32(file.Fd()), buf: uint64(uintptr(unsafe.Pointer(&buf[0]))), bytes: uint64(len(buf)), offset: offset,
	}
	if _, _, errno := unix.Syscall(unix.SYS_IO_SUBMIT, q.context, 1, uintptr(unsafe.Pointer(&q.request))); errno != 0 {
		return false
	}
	q.underWay++
	return true
}

// Collect appends the reads that have ended, after waiting at most so long for one.
func (q *Queue) Collect(ended []Ended, wait time.Duration) []Ended {
	if q == nil || q.underWay == 0 {
		return ended
	}
	q.timeout = unix.NsecToTimespec(int64(wait))
	n, _, errno := unix.Syscall6(unix.SYS_IO_GETEVENTS, q.context, 1, uintptr(len(q.events)),
		uintptr(unsafe.Pointer(&q.events[0])), uintptr(unsafe.Pointer(&q.timeout)), 0)
	if errno != 0 { // a signal
		return ended
	}
	q.underWay -= int(n)
	for _, e := range q.events[:n] {
		ended = append(ended, Ended{Tag: int(e.tag), Bytes: int(max(0, e.result))})
	}
	return ended
}

// Close calls free once no read is under way. It leaves a disk that does not answer to a goroutine.
func (q *Queue) Close(free func()) {
	if q == nil {
		free()
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _, _ = unix.Syscall(unix.SYS_IO_DESTROY, q.context, 0, 0) // it fails only for a wrong context
		free()
	}()
	select {
	case <-done:
	case <-time.After(time.Second):
	}
}
