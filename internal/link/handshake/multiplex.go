package handshake

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
)

// Multiplex starts yamux on conn and returns the session's first stream, within
// limit. Closing the stream's session closes conn.
func Multiplex(ctx context.Context, conn net.Conn, client bool, limit time.Duration) (*yamux.Stream, error) {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	config.MaxStreamWindowSize = 4 << 20
	config.AcceptBacklog = 16
	// Heartbeats alone decide who is lost.
	config.EnableKeepAlive = false
	config.ConnectionWriteTimeout = 24 * time.Hour
	config.StreamOpenTimeout = 0

	start, first := yamux.Server, (*yamux.Session).AcceptStream
	if client {
		start, first = yamux.Client, (*yamux.Session).OpenStream
	}
	carrier := &carrier{Conn: conn}
	session, err := start(carrier, config)
	if err != nil {
		conn.Close()
		return nil, err
	}
	var stream *yamux.Stream
	if err := GuardFor(ctx, conn, limit, func() (err error) {
		stream, err = first(session)
		return err
	}); err != nil {
		session.Close()
		return nil, err
	}
	carrier.stream.Store(stream)
	return stream, nil
}

// carrier releases a stream's reader as soon as nothing more can come. yamux has
// that reader spin until the session has closed, and on a crowded host hundreds
// of them keep the sessions from closing.
type carrier struct {
	net.Conn
	stream atomic.Pointer[yamux.Stream]
}

func (c *carrier) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if stream := c.stream.Load(); n == 0 && err != nil && stream != nil {
		_ = stream.SetReadDeadline(time.Now()) // what it holds can still be read
	}
	return n, err
}

// Write leaves it to Read to end the session. That fails too, once it has
// delivered the other end's last words.
func (c *carrier) Write(p []byte) (int, error) {
	_, _ = c.Conn.Write(p)
	return len(p), nil
}
