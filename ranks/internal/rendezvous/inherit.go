package rendezvous

import (
	"math"
	"net"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/internal/job/jobenv"
)

// inheritedListener returns the socket that a launcher opened on port, or nil.
// A wrapper script may have closed it, and the number may now be another
// file's, so it touches nothing until it is sure.
func inheritedListener(port int) net.Listener {
	fd, err := strconv.Atoi(os.Getenv(jobenv.ListenFD))
	if err != nil {
		return nil
	}
	bound := -1
	switch addr, _ := unix.Getsockname(fd); addr := addr.(type) {
	case *unix.SockaddrInet4:
		bound = addr.Port
	case *unix.SockaddrInet6:
		bound = addr.Port
	}
	// Only a stream socket that is not connected can listen, or listen again.
	if bound != port || unix.Listen(fd, math.MaxUint16) != nil {
		return nil
	}
	file := os.NewFile(uintptr(fd), "listener")
	defer file.Close()
	l, err := net.FileListener(file)
	if err != nil {
		return nil
	}
	return l
}
