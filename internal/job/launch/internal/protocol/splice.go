package protocol

import (
	"errors"
	"io"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// HalfCloser is a connection whose two directions end separately.
type HalfCloser interface {
	io.ReadWriter
	CloseWrite() error
}

// Stream is a stream of a Session.
type Stream struct {
	*yamux.Stream
	conn *watchedConn
}

// Within returns a reader that fails if the stream is silent for limit, though not
// while the whole session is, as in an outage.
func (s Stream) Within(limit time.Duration) io.Reader { return patientReader{s, limit} }

type patientReader struct {
	stream Stream
	limit  time.Duration
}

func (r patientReader) Read(p []byte) (int, error) {
	read := func(limit time.Duration) (int, error) {
		_ = r.stream.SetReadDeadline(time.Now().Add(limit)) // it cannot fail
		return r.stream.Read(p)
	}
	n, err := read(r.limit)
	reads := r.stream.conn.reads.Load()
	for heard := false; errors.Is(err, yamux.ErrTimeout) && !heard; {
		heard = r.stream.conn.reads.Load() != reads // what an outage held back comes in this last read
		n, err = read(r.limit / 8)
	}
	return n, err
}

// CloseWrite ends what this end sends, which is all that closing a stream does.
func (s Stream) CloseWrite() error { return s.Close() }

// Splice copies between a and b until both directions have ended.
func Splice(a, b HalfCloser) {
	pass := func(to, from HalfCloser) {
		_, err := io.Copy(to, from)
		_ = to.CloseWrite()
		if err != nil {
			// A stream cannot be reset, so its sender must not be left blocked.
			_ = from.CloseWrite()
			_, _ = io.Copy(io.Discard, from)
		}
	}
	var back sync.WaitGroup
	back.Go(func() { pass(a, b) })
	pass(b, a)
	back.Wait()
}
