package control

import (
	"bytes"
	"encoding/json"
	"sync"
	"time"

	"github.com/goclust/goclust/internal/link/outage"
)

const (
	// alightAfter is how long a relay that closes leaves its riders alone. Most often
	// they have heard the same news, and are closing too.
	alightAfter = 25 * time.Millisecond
	// lingerTime is how long it goes on for those that have yet to find another way.
	lingerTime = 500 * time.Millisecond
)

// relay carries the sessions of other ranks of its host on its own rank's wire to the
// hub. It reads nothing of what they say, and holds nothing that they do not, so
// it can end at any moment. Their heartbeats stop here, and its own stand for them.
//
// A nil relay has no riders.
type relay struct {
	lostAfter time.Duration
	serving   sync.WaitGroup
	emptied   chan struct{} // signalled when a rider goes

	mu      sync.Mutex
	up      *wire  // nil until its rank has reached the hub
	word    Notice // the welcome for riders, or until then a pulse
	riders  map[int]*rider
	slots   int // given out so far
	timer   *time.Timer
	closing bool
}

type rider struct {
	*wire
	watch   *outage.Watch
	late    bool // as the hub was last told
	dropped bool // by the hub
}

func newRelay(lostAfter time.Duration) *relay {
	return &relay{lostAfter: lostAfter, emptied: make(chan struct{}, 1), word: Notice{Kind: pulse}, riders: make(map[int]*rider)}
}

// open starts to carry riders on up, and greets each with welcome.
func (r *relay) open(up *wire, welcome Notice) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.up, r.word = up, welcome
	r.broadcast(welcome.encode())
}

// explain tells those who wait why the hub has not been reached yet.
func (r *relay) explain(failure error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.word.Text != failure.Error() {
		r.word.Text = failure.Error()
		r.broadcast(r.word.encode())
	}
}

// serve carries the session on w until that hangs up.
func (r *relay) serve(w *wire) {
	p := &rider{wire: w, watch: outage.NewWatch(r.lostAfter, r.lostAfter/missedBeats)}
	slot, admitted := r.admit(p)
	if !admitted {
		return
	}
	defer r.serving.Done()
	for {
		var line json.RawMessage
		if w.decoder.Decode(&line) != nil {
			break
		}
		r.forward(slot, p, line)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.riders, slot)
	// One that this relay has hung up on may well live, and be on its way to the hub.
	if r.up != nil && !p.dropped {
		r.up.post(Notice{Kind: hungUp, Slots: []int{slot}})
	}
	select {
	case r.emptied <- struct{}{}:
	default:
	}
}

func (r *relay) admit(p *rider) (slot int, admitted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closing {
		return 0, false
	}
	r.serving.Add(1)
	r.slots++
	r.riders[r.slots] = p
	p.post(r.word)
	if r.timer == nil {
		r.timer = time.AfterFunc(r.pulsePause(), func() { r.tellAll(Notice{Kind: pulse}.encode()) })
	} else if len(r.riders) == 1 {
		r.timer.Reset(r.pulsePause())
	}
	return r.slots, true
}

// pulsePause is a little more than a heartbeat's, so that as a rule the hub's will do.
func (r *relay) pulsePause() time.Duration { return relayPatience(r.lostAfter) * 9 / 16 }

func (r *relay) forward(slot int, p *rider, line []byte) {
	p.watch.Heard()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.up != nil && !p.dropped && (p.late || !bytes.Equal(line, heartbeat)) {
		r.up.postFor([]int{slot}, line)
	}
	p.late = false
}

// lateRiders returns how long each has been silent whose heartbeat is late, by slot.
// It is called for each of the relay's own heartbeats, which vouches for the rest.
func (r *relay) lateRiders() (late map[int]time.Duration) {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for slot, p := range r.riders {
		p.watch.Check()
		silence := p.watch.Silent()
		p.late = !p.dropped && silence > r.lostAfter/missedBeats*5/4
		if p.late && late == nil {
			late = make(map[int]time.Duration)
		}
		if p.late {
			late[slot] = silence
		}
	}
	return late
}

func (r *relay) tell(slots []int, line []byte) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, slot := range slots {
		if p := r.riders[slot]; p != nil && !p.dropped {
			p.postEncoded(line)
		}
	}
}

func (r *relay) tellAll(line []byte) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.broadcast(line)
}

// broadcast expects mu to be held.
func (r *relay) broadcast(line []byte) {
	for _, p := range r.riders {
		if !p.dropped {
			p.postEncoded(line)
		}
	}
	if len(r.riders) > 0 {
		r.timer.Reset(r.pulsePause())
	}
}

// drop passes it on that the hub has hung up on some riders.
func (r *relay) drop(slots []int) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, slot := range slots {
		if p := r.riders[slot]; p != nil {
			p.post(Notice{Kind: hungUp})
			p.dropped = true
		}
	}
}

func (r *relay) hasRiders() bool {
	if r == nil {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.riders {
		if !p.dropped {
			return true
		}
	}
	return false
}

// close sends the riders away, and gives them a moment to go.
func (r *relay) close() {
	if r == nil {
		return
	}
	r.mu.Lock()
	r.closing = true
	r.mu.Unlock()
	r.awaitEmpty(alightAfter)
	r.tellAll(Notice{Kind: alight}.encode())
	r.awaitEmpty(lingerTime)

	r.mu.Lock()
	for _, p := range r.riders {
		p.dropped = true
		p.hangUp()
	}
	r.mu.Unlock()
	r.serving.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.timer != nil {
		r.timer.Stop()
	}
}

func (r *relay) awaitEmpty(limit time.Duration) {
	for timeout := time.After(limit); r.hasRiders(); {
		select {
		case <-r.emptied:
		case <-timeout:
			return
		}
	}
}

// currentRelay returns nil unless this rank has been asked for a ride.
func (u *uplink) currentRelay() *relay {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.relay
}

// carry serves a rank that has come to this one's port for a ride to the hub of leader.
func (c *Client) carry(w *wire, leader int) {
	c.mu.Lock()
	u, same := c.session, c.leader == leader
	c.mu.Unlock()
	if u == nil || !same {
		return
	}
	u.mu.Lock()
	able := !u.riding && !u.moving && !u.closing && !u.tunneled
	if able && u.relay == nil {
		u.relay = newRelay(u.lostAfter)
		u.relay.open(u.wire, Notice{Kind: aboard})
	}
	r := u.relay
	u.mu.Unlock()
	if able {
		r.serve(w)
	}
}
