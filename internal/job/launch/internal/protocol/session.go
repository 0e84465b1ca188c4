// Package protocol is what passes between a launcher and its agent on one host: a
// few yamux streams over the agent's stdin and stdout.
package protocol

import (
	"context"
	"encoding/gob"
	"io"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/goclust/goclust/internal/link/outage"
)

const (
	// AgentArg makes a binary an agent when it is the first argument.
	AgentArg = "--goclust-agent"
	// Greeting starts the line that an agent prints before the session begins.
	Greeting = "goclust-agent-protocol"
	// Version ends that line. Raise it with any change to this package's formats.
	Version = "7"
)

// Session is one end of the connection. Each stream has its own flow control, so
// output that nobody reads holds up neither orders nor heartbeats.
type Session struct {
	Program, Stdin, Stdout, Stderr *yamux.Stream

	mux             *yamux.Session
	conn            *watchedConn
	silenceExpected atomic.Bool
	decoder         *gob.Decoder
	sending         sync.Mutex
	encoder         *gob.Encoder
}

// watchedConn notes that bytes have arrived.
type watchedConn struct {
	io.ReadWriteCloser
	reads atomic.Uint64
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.ReadWriteCloser.Read(p)
	c.reads.Add(1)
	return n, err
}

// Dial starts the launcher's end. Closing conn must interrupt its reads and writes.
func Dial(conn io.ReadWriteCloser) (*Session, error) {
	return newSession(conn, yamux.Client, (*yamux.Session).OpenStream)
}

// Accept starts the agent's end.
func Accept(conn io.ReadWriteCloser) (*Session, error) {
	return newSession(conn, yamux.Server, (*yamux.Session).AcceptStream)
}

func newSession(
	conn io.ReadWriteCloser,
	start func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error),
	next func(*yamux.Session) (*yamux.Stream, error),
) (*Session, error) {
	// Watch is the only clock. Those of yamux would end a job that was
	// suspended, or whose output waits in a pager.
	config := yamux.DefaultConfig()
	config.EnableKeepAlive = false
	config.ConnectionWriteTimeout = math.MaxInt64
	config.StreamOpenTimeout, config.StreamCloseTimeout = 0, 0
	config.LogOutput = io.Discard

	s := &Session{conn: &watchedConn{ReadWriteCloser: conn}}
	var err error
	if s.mux, err = start(s.conn, config); err != nil {
		return nil, err
	}
	var control *yamux.Stream
	for _, stream := range []**yamux.Stream{&control, &s.Program, &s.Stdin, &s.Stdout, &s.Stderr} {
		if *stream, err = next(s.mux); err != nil {
			s.Close()
			return nil, err
		}
	}
	s.decoder, s.encoder = gob.NewDecoder(control), gob.NewEncoder(control)
	return s, nil
}

// Open starts one more stream, which begins with a launchrpc.Request.
func (s *Session) Open() (Stream, error) {
	stream, err := s.mux.OpenStream()
	return Stream{stream, s.conn}, err
}

// Serve runs handle for each stream that the other end opens, and closes it
// afterwards. It returns once the session has ended and they all have.
func (s *Session) Serve(handle func(Stream)) {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	for {
		stream, err := s.mux.AcceptStream()
		if err != nil {
			return
		}
		handlers.Go(func() {
			defer stream.Close()
			handle(Stream{stream, s.conn})
		})
	}
}

// Send sends an Order or a Report. It is safe from many goroutines. A failure
// needs no handling of its own, since Receive or Watch then fails too.
func (s *Session) Send(message any) {
	s.sending.Lock()
	defer s.sending.Unlock()
	_ = s.encoder.Encode(message)
}

// Receive waits for the next message, or for the session to end.
func (s *Session) Receive(message any) error {
	return s.decoder.Decode(message)
}

// Close ends the session, and every call that waits on it.
func (s *Session) Close() {
	// Readers spin while a session closes, which is brief only if its own receiver does it.
	_ = s.conn.Close()
	<-s.mux.CloseChan()
	_ = s.mux.Close()
}

// ExpectSilence says whether the peer is expected to be silent, as a suspended launcher is.
func (s *Session) ExpectSilence(silenceExpected bool) {
	s.silenceExpected.Store(silenceExpected)
}

// beat is the time between heartbeats.
func beat(lostAfter time.Duration) time.Duration { return min(lostAfter/16, 500*time.Millisecond) }

// NewWatch returns what [Session.Watch] needs.
func NewWatch(lostAfter time.Duration) *outage.Watch {
	return outage.NewWatch(lostAfter, beat(lostAfter))
}

// Watch sends heartbeats until the session ends. It ends the session itself when
// ctx is done, or when watch finds the peer lost, which it reports as silent. For
// reach, see [outage.Watch.Ask].
func (s *Session) Watch(ctx context.Context, watch *outage.Watch, heartbeat any, reach func(context.Context) bool) (silent bool) {
	beats := make(chan struct{}, 1)
	var tasks sync.WaitGroup
	tasks.Go(func() {
		for range beats {
			s.Send(heartbeat)
		}
	})
	defer tasks.Wait()
	defer close(beats)
	defer s.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	for reads := uint64(0); ; {
		if now := s.conn.reads.Load(); now != reads || s.silenceExpected.Load() {
			reads = now
			watch.Heard()
		}
		state, next := watch.Check()
		if state == outage.Lost {
			return true
		}
		if state == outage.Missed {
			tasks.Go(func() { watch.Ask(ctx, reach) })
		}
		select {
		case <-ctx.Done():
			return false
		case <-s.mux.CloseChan():
			return false
		case <-time.After(next):
		}
		select {
		case beats <- struct{}{}:
		default:
		}
	}
}
