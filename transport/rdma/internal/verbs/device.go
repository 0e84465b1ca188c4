//go:build linux

package verbs

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ErrNoDriver means that the library does not list a device.
var ErrNoDriver = errors.New("libibverbs does not list it")

// Device is an open network card. It is safe for concurrent use.
type Device struct {
	// Reads is how many READs a queue pair can have under way, at either end.
	Reads int

	context uintptr
	events  *os.File
	watcher sync.WaitGroup

	mu     sync.Mutex
	queues map[*Queue]struct{}
}

// Open opens the device of that name.
func Open(name string) (*Device, error) {
	context, err := openContext(name)
	if err != nil {
		return nil, err
	}
	d := &Device{context: context, queues: make(map[*Queue]struct{})}
	attr := new(cDeviceAttr)
	if err = failure("querying the device", lib.queryDevice.call(context, uintptr(unsafe.Pointer(attr)))); err == nil {
		d.Reads = int(min(attr.readsServed, attr.readsStarted))
		err = d.watchEvents()
	}
	if err != nil {
		lib.close.call(context)
		return nil, err
	}
	return d, nil
}

func openContext(name string) (uintptr, error) {
	count := new(int32)
	list, err := lib.listDevices.create("listing devices", uintptr(unsafe.Pointer(count)))
	if err != nil {
		return 0, fmt.Errorf("%w (%w)", ErrNoDriver, err)
	}
	defer lib.freeDevices.call(list)
	for _, device := range unsafe.Slice(at[uintptr](list), *count) {
		if text(lib.deviceName.call(device)) == name {
			return lib.open.create("opening it", device)
		}
	}
	return 0, ErrNoDriver
}

// watchEvents takes the device's asynchronous events, on Go's poller.
func (d *Device) watchEvents() error {
	fd, err := unix.FcntlInt(uintptr(at[cContext](d.context).asyncFD), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("dup", err)
	}
	_ = unix.SetNonblock(fd, true) // cannot fail on a good descriptor; the original shares the flag
	d.events = os.NewFile(uintptr(fd), "rdma events")
	raw, _ := d.events.SyscallConn() // fails only for a nil file
	d.watcher.Go(func() {
		event := new(cEvent)
		_ = raw.Read(func(uintptr) (done bool) { // until Close
			for int32(lib.getEvent.call(d.context, uintptr(unsafe.Pointer(event)))) == 0 {
				d.dispatch(event)
				lib.ackEvent.call(uintptr(unsafe.Pointer(event)))
			}
			return false
		})
	})
	return nil
}

// dispatch passes on the events that end a connection. A port that goes down is
// not one: it may come back before any packet has run out of retries.
func (d *Device) dispatch(event *cEvent) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for q := range d.queues {
		var fatal bool
		switch event.kind {
		case eventCQError:
			fatal = event.element == q.cq
		case eventQPFatal, eventQPRequest, eventQPAccess:
			fatal = event.element == q.qp
		case eventDeviceFatal:
			fatal = true
		}
		if fatal {
			q.alarm(fmt.Errorf("the device reported a %s", text(lib.eventText.call(uintptr(event.kind)))))
		}
	}
}

// Port is what only the open device knows of a port.
type Port struct {
	Active     bool
	LID        uint16
	MTU        int // in bytes
	MaxMessage int
	Global     bool // packets must be routed by GID, as a virtual function's are
}

// Port describes the port of that number.
func (d *Device) Port(number int) (Port, error) {
	attr := new(cPortAttr)
	err := failure("querying the port", lib.queryPort.call(d.context, uintptr(number), uintptr(unsafe.Pointer(attr))))
	return Port{
		Active: attr.state == portActive, LID: attr.lid, MTU: 128 << attr.mtu, MaxMessage: int(attr.maxMessage),
		Global: attr.flags&globalRequired != 0,
	}, err
}

// Close must follow that of every Queue.
func (d *Device) Close() {
	d.events.Close()
	d.watcher.Wait()
	lib.close.call(d.context)
}
