package testbed

import (
	"context"
	"fmt"
	"net"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Dial connects from the head to a numeric address.
func (b *Bed) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	// A socket belongs to the network of the thread that makes it.
	runtime.LockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return nil, err
	}
	defer home.Close()
	head, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", b.head.pid))
	if err != nil {
		return nil, err
	}
	defer head.Close()
	if err := unix.Setns(int(head.Fd()), unix.CLONE_NEWNET); err != nil {
		return nil, err
	}
	defer func() {
		if unix.Setns(int(home.Fd()), unix.CLONE_NEWNET) == nil { // or the thread ends with its goroutine
			runtime.UnlockOSThread()
		}
	}()
	return new(net.Dialer).DialContext(ctx, network, addr)
}
