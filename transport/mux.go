package transport

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/link/handshake"
)

// muxConn is a Conn on a yamux stream. Such a stream blocks and cannot be
// polled, so two goroutines relay between it and one end of a socket pair.
type muxConn struct {
	*socket // the other end
	relay   *os.File
	session *yamux.Session
	wg      sync.WaitGroup
}

func openMux(ctx context.Context, conn net.Conn, lower bool, limit time.Duration) (link.Conn, error) {
	stream, err := handshake.Multiplex(ctx, conn, lower, limit)
	if err != nil {
		return nil, err
	}
	pair, err := socketPair()
	if err != nil {
		stream.Session().Close()
		return nil, err
	}
	m := &muxConn{socket: newSocket(pair[0]), relay: os.NewFile(uintptr(pair[1]), "mux"), session: stream.Session()}
	m.wg.Go(func() { m.pump(stream, m.relay) })
	m.wg.Go(func() { m.pump(m.relay, stream) })
	return m, nil
}

// pump copies until either side ends, which the Conn then reports as its own end.
func (m *muxConn) pump(dst io.Writer, src io.Reader) {
	// The wrappers hide ReadFrom and WriteTo, which would bring a smaller buffer.
	_, _ = io.CopyBuffer(struct{ io.Writer }{dst}, struct{ io.Reader }{src}, make([]byte, stageSize))
	m.relay.Close()
}

func (m *muxConn) Close() error {
	err := m.socket.Close()
	m.session.Close()
	m.relay.Close()
	m.wg.Wait()
	return err
}

// pumpedConn marks the outermost Conn of a mux link.
type pumpedConn struct {
	link.Conn
	carrier net.Conn
}

// Pumped tells a caller that other goroutines move the bytes, so that spinning
// for them would only hold them up. It returns the connection that they use.
func (p pumpedConn) Pumped() net.Conn { return p.carrier }

func socketPair() ([2]int, error) {
	syscall.ForkLock.RLock() // not every system can set close-on-exec atomically
	defer syscall.ForkLock.RUnlock()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return pair, os.NewSyscallError("socketpair", err)
	}
	for _, fd := range pair {
		unix.CloseOnExec(fd)
		err = errors.Join(err, unix.SetNonblock(fd, true))
	}
	if err != nil {
		unix.Close(pair[0])
		unix.Close(pair[1])
	}
	return pair, err
}
