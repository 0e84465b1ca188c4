package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/goclust/goclust/internal/handshake"
)

// missedBeats is how many heartbeats may go unheard. Counting beats and not
// seconds keeps a job alive that is suspended and resumed as a whole.
const missedBeats = 8

// session is one end of the connection between a Client and a hub. A hub has one
// for every rank, so it keeps no goroutine of its own and no large buffer.
type session struct {
	conn    net.Conn
	stream  *yamux.Stream
	decoder *json.Decoder
	beat    time.Duration
	unheard atomic.Int32

	mu      sync.Mutex
	outbox  [][]byte // shared with other sessions
	writing bool
	writer  sync.WaitGroup
	closed  bool
	timer   *time.Timer
	ticks   [2]time.Time // the last two heartbeats that this end sent, oldest first
}

// newSession owns conn, even if it fails.
func newSession(ctx context.Context, conn net.Conn, client bool, lostAfter time.Duration) (*session, error) {
	stream, err := handshake.Multiplex(ctx, conn, client)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	s := &session{conn: conn, stream: stream, decoder: json.NewDecoder(stream), beat: lostAfter / missedBeats, ticks: [2]time.Time{now, now}}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timer = time.AfterFunc(s.beat, s.tick)
	return s, nil
}

func (n Notice) encode() []byte {
	line, _ := json.Marshal(n) // every field has a form in JSON
	return line
}

var heartbeat = Notice{Kind: beat}.encode()

// post queues a notice. It never blocks.
func (s *session) post(n Notice) { s.postEncoded(n.encode()) }

func (s *session) postEncoded(line []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	if s.outbox = append(s.outbox, line); !s.writing {
		s.writing = true
		s.writer.Go(s.write)
	}
}

// maxWrite is small because yamux keeps a buffer the size of its longest write.
const maxWrite = 1 << 10

func (s *session) write() {
	for {
		s.mu.Lock()
		batch := s.outbox
		s.outbox, s.writing = nil, len(batch) > 0
		s.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		for _, line := range batch {
			for piece := range slices.Chunk(line, maxWrite) {
				if _, err := s.stream.Write(piece); err != nil {
					return // next finds out too, after reading what has come
				}
			}
		}
	}
}

func (s *session) tick() {
	if s.unheard.Add(1) > missedBeats {
		s.hangUp()
		return
	}
	s.postEncoded(heartbeat)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ticks = [2]time.Time{s.ticks[1], time.Now()}; !s.closed {
		s.timer.Reset(s.beat)
	}
}

// next returns the next notice, or what became of the other end, worded to
// follow its name.
func (s *session) next() (Notice, error) {
	for {
		var n Notice
		if err := s.decoder.Decode(&n); err != nil {
			return n, s.fate()
		}
		s.unheard.Store(0)
		if n.Kind != beat {
			return n, nil
		}
	}
}

func (s *session) fate() error {
	limit := missedBeats * s.beat
	if s.unheard.Load() > missedBeats {
		return fmt.Errorf("stopped answering %v ago; check that its host is up and on the network, or raise GOCLUST_LOST_AFTER", limit)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if asleep := time.Since(s.ticks[0]); asleep > limit {
		return fmt.Errorf("hung up while this rank was suspended or starved for %v; if that is expected, raise GOCLUST_LOST_AFTER", asleep.Round(s.beat))
	}
	return errEnded
}

var errEnded = errors.New("ended without closing: it exited before Close, crashed or was killed; see its output, and its host's log for lack of memory")

// hangUp ends the session, dropping notices that are not yet written.
func (s *session) hangUp() {
	s.mu.Lock()
	s.closed = true
	s.timer.Stop()
	s.mu.Unlock()
	_ = s.conn.SetDeadline(time.Now()) // frees a write to a frozen rank; fails only if closed
	s.stream.Session().Close()
}

func (s *session) close() {
	s.hangUp()
	s.writer.Wait()
}
