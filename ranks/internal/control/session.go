package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/internal/link/outage"
)

// missedBeats is how many heartbeats are sent in LostAfter.
const missedBeats = 8

// session is one end of the connection between a Client and a hub. A hub has one
// for every rank, so it keeps no goroutine of its own and no large buffer.
type session struct {
	conn    *checkedConn
	stream  *yamux.Stream
	decoder *json.Decoder
	client  bool
	beat    time.Duration
	watch   *outage.Watch
	ctx     context.Context // ends with the session
	cancel  context.CancelFunc

	mu      sync.Mutex
	outbox  [][]byte // shared with other sessions
	writing bool
	reach   func(context.Context) bool // nil unless this end can ask after the other
	tasks   sync.WaitGroup
	closed  bool
	timer   *time.Timer
	ticks   [2]time.Time // the last two heartbeats that this end sent, oldest first
	lapse   time.Time    // see noteLapse
}

// newSession owns conn, even if it fails.
func newSession(ctx context.Context, conn net.Conn, client bool, lostAfter time.Duration) (*session, error) {
	checked := &checkedConn{Conn: conn}
	stream, err := handshake.Multiplex(ctx, checked, client, handshake.Patience(lostAfter))
	if err != nil {
		return nil, err
	}
	now := time.Now()
	s := &session{conn: checked, stream: stream, client: client, decoder: json.NewDecoder(stream), beat: lostAfter / missedBeats, ticks: [2]time.Time{now, now}}
	s.watch = outage.NewWatch(lostAfter, s.beat)
	s.ctx, s.cancel = context.WithCancel(context.Background())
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
	s.outbox = append(s.outbox, line)
	if !s.writing {
		s.writing = true
		s.tasks.Go(s.write)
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
	state, next := s.watch.Check()
	lapsed := s.watch.Silent() >= missedBeats/2*s.beat
	if lapsed {
		s.noteLapse()
	}
	switch {
	case state == outage.Lost:
		s.hangUp()
		return
	case state == outage.Missed:
		s.post(Notice{Kind: missed})
		s.ask()
	case lapsed && s.client: // a hub that thaws must learn that it was missed
		s.post(Notice{Kind: missed})
	default:
		s.postEncoded(heartbeat)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ticks = [2]time.Time{s.ticks[1], time.Now()}
	if !s.closed {
		s.timer.Reset(next)
	}
}

func (s *session) reachWith(reach func(context.Context) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reach = reach
}

// ask tries the other end on a new connection. It never blocks.
func (s *session) ask() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if reach := s.reach; reach != nil && !s.closed {
		s.tasks.Go(func() { s.watch.Ask(s.ctx, reach) })
	}
}

// next returns the next notice, or what became of the other end, worded to
// follow its name.
func (s *session) next() (Notice, error) {
	for {
		var n Notice
		if err := s.decoder.Decode(&n); err != nil {
			return n, s.whyEnded()
		}
		s.watch.Heard()
		if n.Kind == missed {
			s.noteLapse()
			s.ask()
		} else if n.Kind != beat {
			return n, nil
		}
	}
}

func (s *session) whyEnded() error {
	if s.conn.damaged.Load() {
		return errDamaged
	}
	limit := missedBeats * s.beat
	// It may be the other end, or the launcher, that gave up first.
	if s.watch.Silent() >= limit {
		return fmt.Errorf("stopped answering %v ago; check that its host is up and on the network, or raise GOCLUST_LOST_AFTER", limit)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if asleep := time.Since(s.ticks[0]); asleep > limit {
		return fmt.Errorf("hung up while this rank was suspended or starved for %v; if that is expected, raise GOCLUST_LOST_AFTER", asleep.Round(s.beat))
	}
	return errEnded
}

var errEnded = errors.New("ended without closing: it exited before Close, crashed or was killed; see its output, and what its launcher says")

// hangUp ends the session, dropping notices that are not yet written.
func (s *session) hangUp() {
	s.mu.Lock()
	s.closed = true
	s.timer.Stop()
	s.cancel()
	s.mu.Unlock()
	_ = s.conn.SetDeadline(time.Now()) // frees a write to a frozen rank; fails only if closed
	s.stream.Session().Close()
}

func (s *session) close() {
	s.hangUp()
	s.tasks.Wait()
}
