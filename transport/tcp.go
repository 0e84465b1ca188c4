package transport

import (
	"errors"
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/internal/messaging/frame"
)

const (
	// stageSize is the most that Peek reads at once. It fits in a core's L2
	// cache, where a reduction then finds it.
	stageSize = 256 << 10

	// readAhead is the least that Peek asks for: enough to get a short message
	// with its header, without staging much of a long one that Read could place.
	readAhead = 32<<10 + frame.Block
)

func openTCP(conn net.Conn) (*socket, error) {
	fd, err := detach(conn)
	if err != nil {
		return nil, err
	}
	return newSocket(fd), nil
}

// detach takes a socket away from Go's network poller, which would otherwise
// wake a thread for each message and so double the latency. It closes conn.
func detach(conn net.Conn) (fd int, err error) {
	defer conn.Close()
	raw, err := conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		return -1, err
	}
	var dupErr error
	if err := raw.Control(func(original uintptr) {
		fd, dupErr = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0)
	}); err != nil {
		return -1, err
	}
	if dupErr != nil {
		return -1, os.NewSyscallError("dup", dupErr)
	}
	if far := conn.RemoteAddr().(*net.TCPAddr).IP; far.IsLoopback() || far.Equal(conn.LocalAddr().(*net.TCPAddr).IP) {
		tuneLoopback(fd)
	}
	return fd, nil
}

// socket is a Conn on a non-blocking stream socket.
type socket struct {
	fd         int
	stage      []byte // stage[start:end] has arrived; start is on a block
	start, end int
	vectors    []unix.Iovec
}

func newSocket(fd int) *socket {
	return &socket{fd: fd, stage: make([]byte, readAhead)}
}

func wholeBlocks(n int) int { return n &^ (frame.Block - 1) }

func (s *socket) staged() []byte {
	return s.stage[s.start : s.start+wholeBlocks(s.end-s.start)]
}

func (s *socket) Write(bufs [][]byte) (int, error) {
	n, err := s.send(bufs)
	if err != nil {
		return 0, unlessBusy("write", err)
	}
	return n, nil
}

func (s *socket) Peek(want int) ([]byte, error) {
	if b := s.staged(); len(b) > 0 {
		return b, nil
	}
	rest := s.stage[s.start:s.end]
	if want > len(s.stage) && len(s.stage) < stageSize {
		s.stage = make([]byte, stageSize) // most connections never need this much
	}
	s.start, s.end = 0, copy(s.stage, rest)
	n, err := s.read(s.stage[s.end:min(max(want, readAhead), stageSize)])
	s.end += n
	return s.staged(), err
}

func (s *socket) Discard(n int) { s.start += n }

func (s *socket) Read(p []byte) (int, error) {
	if b := s.staged(); len(b) > 0 || len(p) == 0 {
		n := copy(p, b)
		s.start += n
		return n, nil
	}
	// Part of a block may be left from the last read, and from this one.
	have := copy(p, s.stage[s.start:s.end])
	n, err := s.read(p[have:])
	whole := wholeBlocks(have + n)
	s.start, s.end = 0, copy(s.stage, p[whole:have+n])
	return whole, err
}

func (s *socket) read(p []byte) (int, error) {
	n, err := s.receive(p)
	switch {
	case err != nil:
		return 0, unlessBusy("read", err)
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}

func unlessBusy(call string, err error) error {
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
		return nil
	}
	return os.NewSyscallError(call, err)
}

func (s *socket) Watch(write bool) (fd int, events int16, ready bool) {
	events = unix.POLLIN
	if write {
		events |= unix.POLLOUT
	}
	return s.fd, events, len(s.staged()) > 0
}

func (s *socket) Close() error {
	fd := s.fd
	s.fd = -1 // its number may soon mean another file
	return os.NewSyscallError("close", unix.Close(fd))
}
