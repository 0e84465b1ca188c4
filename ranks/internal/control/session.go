package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/goclust/goclust/internal/link/outage"
)

// missedBeats is how many heartbeats are sent in LostAfter.
const missedBeats = 8

// ownSlot is the place on a wire of the rank that opened it. Its riders have the others.
const ownSlot = 0

// session is one end of the talk between a Client and a hub. It outlasts the
// relays that it passes through, and judges the other end alone by its silence.
type session struct {
	ticket uint64 // names it at both ends
	beat   time.Duration
	watch  *outage.Watch
	ctx    context.Context // ends with the session
	cancel context.CancelFunc

	mu       sync.Mutex
	wire     *wire
	slot     int
	moves    int // from wire to wire, so far
	sequence sequence
	closed   bool
	timer    *time.Timer
	ticks    [2]time.Time // the last two heartbeats that this end sent, oldest first
	lapse    time.Time    // see noteLapse
}

// start sets the session going. It calls tick when a heartbeat is due.
func (s *session) start(ctx context.Context, lostAfter time.Duration, tick func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	s.beat, s.ticks = lostAfter/missedBeats, [2]time.Time{now, now}
	s.watch = outage.NewWatch(lostAfter, s.beat)
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.timer = time.AfterFunc(s.beat, tick)
}

func (n Notice) encode() []byte {
	line, _ := json.Marshal(n) // every field has a form in JSON
	return line
}

var heartbeat = Notice{Kind: beat}.encode()

// post queues a notice that the other end will hear once. It never blocks.
func (s *session) post(n Notice) {
	line := n.encode()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.sequence.keep(line)
	}
	if !s.closed && s.moves > 0 { // or else moveTo will send it
		s.wire.postFor([]int{s.slot}, line)
	}
}

// signal queues a notice that matters only on this wire.
func (s *session) signal(line []byte) {
	w, slot := s.way()
	w.postFor([]int{slot}, line)
}

func (s *session) way() (w *wire, slot int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.wire, s.slot
}

// announce tells the other end where this one stands on a new wire. It expects mu to be held.
func (s *session) announce(w *wire, slot int, place Place) {
	place.Ticket, place.First = s.ticket, s.sequence.first
	w.postFor([]int{slot}, Notice{Kind: resume, Place: &place}.encode())
}

// moveTo goes on with the session on another wire. It expects mu to be held.
func (s *session) moveTo(w *wire, slot, move int) {
	s.wire, s.slot, s.moves = w, slot, move
	for _, line := range s.sequence.kept {
		w.postFor([]int{slot}, line)
	}
}

// check follows the silence of the other end, and returns when to do so next.
func (s *session) check() (state outage.State, lapsed bool, next time.Duration) {
	state, next = s.watch.Check()
	lapsed = s.watch.Silent() >= missedBeats/2*s.beat
	if lapsed {
		s.noteLapse()
	}
	return state, lapsed, next
}

func (s *session) tickAfter(pause time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ticks = [2]time.Time{s.ticks[1], time.Now()}
	if !s.closed {
		s.timer.Reset(pause)
	}
}

// take notes a notice from the other end, and reports whether it is to be acted on.
// It expects mu to be held.
func (s *session) take(n *Notice) bool {
	s.watch.Heard()
	switch n.Kind {
	case beat:
	case missed:
		s.lapse = time.Now()
	case confirmed:
		s.sequence.confirm(n.Size)
	default:
		news, confirm := s.sequence.hear(n.length)
		if confirm {
			s.wire.postFor([]int{s.slot}, Notice{Kind: confirmed, Size: s.sequence.heard}.encode())
		}
		return news
	}
	return false
}

// whyEnded returns what became of the other end, worded to follow its name.
func (s *session) whyEnded() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.slot == ownSlot && s.wire.conn.damaged.Load() {
		return errDamaged
	}
	limit := missedBeats * s.beat
	// It may be the other end, or the launcher, that gave up first.
	if s.watch.Silent() >= limit {
		return fmt.Errorf("stopped answering %v ago; check that its host is up and on the network, or raise GOCLUST_LOST_AFTER", limit)
	}
	if asleep := time.Since(s.ticks[0]); asleep > limit {
		return fmt.Errorf("hung up while this rank was suspended or starved for %v; if that is expected, raise GOCLUST_LOST_AFTER", asleep.Round(s.beat))
	}
	return errEnded
}

var errEnded = errors.New("ended without closing: it exited before Close, crashed or was killed; see its output, and what its launcher says")

// hangUp ends the session, dropping notices that are not yet written.
func (s *session) hangUp() {
	s.mu.Lock()
	again, w, slot := s.closed, s.wire, s.slot
	s.closed, s.sequence.kept = true, nil
	s.timer.Stop()
	s.cancel()
	s.mu.Unlock()
	if slot == ownSlot {
		w.hangUp()
	} else if !again {
		w.post(Notice{Kind: hungUp, Slots: []int{slot}})
	}
}
