// Package outage tells a peer that is lost from one whose connection has yet to
// recover from a short outage.
//
// TCP doubles its pause each time that it sends again in vain, so a connection can
// stay silent for twice as long as the network was down. A new connection has no
// such debt. So a silent peer is asked on a new one, and if it answers there, the
// old one gets the time that it may need.
package outage

import (
	"context"
	"sync"
	"time"
)

// Recovery is the longest that an outage of under lostAfter keeps a connection
// silent: twice that, with a heartbeat, the slack of the kernel's timers and TCP's
// first pause.
func Recovery(lostAfter time.Duration) time.Duration {
	return 2*lostAfter + lostAfter/4 + time.Second
}

// State is what a Watch makes of its peer.
type State int

// The states of a peer.
const (
	Present State = iota
	Missed        // it is time to Ask
	Lost
)

// Watch follows the silence of one connection. It counts time only while this
// process runs, so a job that is suspended and resumed loses nobody.
type Watch struct {
	lostAfter, beat time.Duration

	mu           sync.Mutex
	checked      time.Time
	silent       time.Duration // since the connection carried anything
	unseen       time.Duration // since then, or since the peer answered on another
	cannotAsk    bool
	lostByOthers bool
	asking       bool
}

// NewWatch starts a Watch that is checked at least every beat, which is also how
// often the peer is heard from.
func NewWatch(lostAfter, beat time.Duration) *Watch {
	return &Watch{lostAfter: lostAfter, beat: beat, checked: time.Now()}
}

// Heard says that the connection has carried something.
func (w *Watch) Heard() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checked, w.silent, w.unseen, w.lostByOthers = time.Now(), 0, 0, false
}

// SilentFor takes the word of one that is nearer to the peer for how long it has been silent.
func (w *Watch) SilentFor(silence time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if more := silence - w.silent; more > 0 {
		w.checked, w.silent, w.unseen = time.Now(), silence, w.unseen+more
	}
}

// Answered says that the peer has been reached on another connection.
func (w *Watch) Answered() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unseen = 0
}

// CannotAsk says that there is no sure way to ask the peer, which so gets all of [Recovery].
func (w *Watch) CannotAsk() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cannotAsk = true
}

// LostByOthers says that others have found the peer lost. Until it is Heard, only the
// connection's own silence counts.
func (w *Watch) LostByOthers() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lostByOthers = true
}

// Silent returns the length of the silence, as of the last Check.
func (w *Watch) Silent() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.silent
}

// SilentNow returns the length of the silence at this moment.
func (w *Watch) SilentNow() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.silent + min(time.Since(w.checked), w.beat)
}

// limit outlasts an outage that began just before a heartbeat was due, and leaves
// time to Ask after it.
func (w *Watch) limit() time.Duration { return w.lostAfter + w.beat + min(w.lostAfter/2, time.Second) }

// Check returns the peer's state, and when to check next.
func (w *Watch) Check() (State, time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	passed := min(now.Sub(w.checked), w.beat)
	w.checked, w.silent, w.unseen = now, w.silent+passed, w.unseen+passed

	left := Recovery(w.lostAfter) - w.silent
	if w.lostByOthers {
		left = min(left, w.limit()-w.silent)
	} else if !w.cannotAsk {
		left = min(left, w.limit()-w.unseen)
	}
	switch {
	case left <= 0:
		return Lost, 0
	case w.unseen >= w.lostAfter/2 && !w.cannotAsk:
		return Missed, min(w.beat, left)
	}
	return Present, min(w.beat, left)
}

// Ask calls reach, which tries the peer on a new connection until its context
// ends. It returns at once if an earlier Ask is still at work.
func (w *Watch) Ask(ctx context.Context, reach func(context.Context) (answered bool)) {
	if !w.setAsking(true) {
		return
	}
	defer w.setAsking(false)
	ctx, cancel := context.WithTimeout(ctx, w.limit())
	defer cancel()
	if reach(ctx) {
		w.Answered()
	}
}

func (w *Watch) setAsking(asking bool) (changed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	changed, w.asking = w.asking != asking, asking
	return changed
}
