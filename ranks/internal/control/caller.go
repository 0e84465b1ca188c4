package control

import (
	"context"
	"net"
	"time"

	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/internal/link/outage"
)

// caller is a hub's end of a session. That of a rider costs it a timer and a few
// hundred bytes: no connection, goroutine or heartbeat.
type caller struct {
	session

	// The hub's mutex guards these, and is held when they are called.
	rank     int // 0 for a newcomer, until it is let in
	hear     func(Notice)
	leave    func(why error)
	left     bool
	tunneled bool // it reaches the hub through the launcher
	invited  invitations
}

// trunk is a wire as the hub sees it, with the sessions that have come on it, by slot.
// Only the goroutine that reads the wire uses it.
type trunk struct {
	*wire
	rank    int // of the process that opened it
	callers map[int]*caller
}

// attend serves one wire until it hangs up.
func (h *hub) attend(rank int, conn net.Conn) {
	w, err := newWire(h.ctx, conn, false, h.cfg.LostAfter)
	if err != nil {
		return // the loser of a race between addresses, or a sign of life
	}
	defer w.close()
	n, err := w.readWithin(h.ctx, handshake.Patience(h.cfg.LostAfter))
	if err == nil && n.Kind == board && len(n.Ranks) == 1 {
		h.carry(w, n.Ranks[0])
		return
	}
	defer context.AfterFunc(h.ctx, w.hangUp)()
	t := &trunk{wire: w, rank: rank, callers: make(map[int]*caller)}
	for err == nil && h.route(t, n) == nil {
		n, err = w.read()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for slot, c := range t.callers {
		if slot != ownSlot && t.holds(slot) {
			h.spawn(func() { h.lookFor(c, w) })
		}
	}
	h.hearHangUp(t, ownSlot)
}

// holds reports whether the session that came in a slot has not moved on.
func (t *trunk) holds(slot int) bool {
	c := t.callers[slot]
	if c == nil {
		return false
	}
	w, at := c.way()
	return w == t.wire && at == slot
}

// route acts on a notice that has come on a wire.
func (h *hub) route(t *trunk, n Notice) (err error) {
	slot := ownSlot
	if n.Kind == carried {
		envelope := n
		if n, err = envelope.unwrap(); err != nil {
			return err
		}
		slot = envelope.Slots[0]
	}
	if slot == ownSlot && (n.Kind == beat || n.Kind == missed) {
		t.vouch(n.Late)
	}
	if n.Kind == beat || n.Kind == missed || n.Kind == confirmed { // these do not wait for a hub that is busy
		t.take(slot, &n)
		return nil
	}
	t.held.Store(true)
	defer t.held.Store(false)
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case n.Kind == hungUp:
		for _, slot := range n.Slots {
			h.hearHangUp(t, slot)
		}
	case n.Kind == resume:
		h.resume(t, slot, n.Place)
	case t.take(slot, &n) && !t.callers[slot].left:
		t.callers[slot].hear(n)
	}
	return nil
}

// take reports whether a notice is for the hub to act on.
func (t *trunk) take(slot int, n *Notice) bool {
	c := t.callers[slot]
	if c == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.wire == t.wire && c.slot == slot && c.take(n)
}

// vouch takes a relay's heartbeat for one from each rider that it does not call late.
func (t *trunk) vouch(late map[int]time.Duration) {
	for slot, c := range t.callers {
		switch silence, isLate := late[slot]; {
		case slot == ownSlot:
		case c.ctx.Err() != nil || !t.holds(slot):
			delete(t.callers, slot)
		case isLate:
			c.watch.SilentFor(silence)
		default:
			c.watch.Heard()
		}
	}
}

// resume puts a session in a slot. That is a new one, unless it has been here before.
func (h *hub) resume(t *trunk, slot int, place *Place) {
	if place == nil || t.callers[slot] != nil {
		t.turnAway(slot)
		return
	}
	c := h.callers[place.Ticket]
	if c == nil && !place.Known {
		c = h.newCaller(t, slot, place)
	}
	if c == nil {
		t.turnAway(slot)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case place.Move <= c.moves: // a relay has sat on it, and the session has moved on since
		return
	case c.closed || !c.sequence.resume(place.First):
		t.turnAway(slot)
		return
	}
	t.callers[slot] = c
	c.watch.Heard()
	c.tunneled = place.Relayed
	if c.tunneled {
		c.watch.CannotAsk()
	}
	if place.Move > 1 { // on its first wire a Client has nothing to learn
		c.announce(t.wire, slot, Place{Move: place.Move})
	}
	c.moveTo(t.wire, slot, place.Move)
	h.gatherSoon()
}

func (t *trunk) turnAway(slot int) {
	if slot == ownSlot {
		t.hangUp()
	} else {
		t.post(Notice{Kind: hungUp, Slots: []int{slot}})
	}
}

// newCaller returns nil if the hub has no use for such a session.
func (h *hub) newCaller(t *trunk, slot int, place *Place) *caller {
	rank := t.rank
	if slot != ownSlot {
		rank = place.Rank
	}
	isNewcomer, isSelf := rank == handshake.NoRank && slot == ownSlot, rank == h.cfg.Rank && slot == ownSlot
	if h.ctx.Err() != nil || rank <= h.cfg.Rank && !isNewcomer && !isSelf {
		return nil
	}
	c := &caller{session: session{ticket: place.Ticket, wire: t.wire, slot: slot}}
	c.start(h.ctx, h.cfg.LostAfter, c.tick)
	h.callers[c.ticket] = c
	h.wg.Add(1)
	context.AfterFunc(c.ctx, func() {
		defer h.wg.Done()
		h.mu.Lock()
		defer h.mu.Unlock()
		h.release(c)
	})
	if isNewcomer {
		h.expectNewcomer(c, t.conn)
	} else {
		h.expectRank(c, rank)
	}
	return c
}

func (h *hub) hearHangUp(t *trunk, slot int) {
	if t.holds(slot) {
		h.release(t.callers[slot])
	}
	delete(t.callers, slot)
}

// release ends a session, once.
func (h *hub) release(c *caller) {
	if c.left {
		return
	}
	c.left = true
	why := c.whyEnded()
	c.hangUp()
	delete(h.callers, c.ticket)
	c.leave(why)
}

func (c *caller) tick() {
	state, _, next := c.check()
	w, slot := c.way()
	switch {
	case w.held.Load() && state != outage.Present: // its heartbeats may be waiting to be read
		c.signal(heartbeat)
		next = max(next, c.beat/8)
	case state == outage.Lost:
		c.hangUp()
		return
	case state == outage.Missed:
		c.signal(Notice{Kind: missed}.encode())
	case slot == ownSlot: // a relay passes it on
		c.signal(heartbeat)
	}
	if slot != ownSlot { // so that they all wake this process once
		next = min(next, c.beat-time.Since(epoch)%c.beat)
	}
	c.tickAfter(next)
}

// lookFor follows a rider whose wire has ended under it. If it lives, it is back in
// a moment. If it has died with its relay, nobody else will say so.
func (h *hub) lookFor(c *caller, ended *wire) {
	stranded := func() bool {
		w, _ := c.way()
		return w == ended
	}
	for {
		select {
		case <-time.After(lookAfter):
		case <-c.ctx.Done():
			return
		}
		h.mu.Lock()
		dial, rank := h.dial, c.rank
		h.mu.Unlock()
		if !stranded() {
			return
		}
		if dial == nil {
			continue
		}
		conn, err := dial(c.ctx, rank)
		if err == nil {
			conn.Close()
		} else if isShut(c.ctx, err) && stranded() {
			c.hangUp()
		}
	}
}

// lookAfter gives a rider the time to come by itself, in case a firewall keeps the hub from its port.
const lookAfter = 250 * time.Millisecond

// multicast posts a notice to many sessions, with one copy for each wire.
func multicast(n Notice, callers []*caller) {
	line := n.encode()
	slots := make(map[*wire][]int)
	for _, c := range callers {
		c.mu.Lock()
		if !c.closed {
			c.sequence.keep(line)
			slots[c.wire] = append(slots[c.wire], c.slot)
		}
		c.mu.Unlock()
	}
	for w, some := range slots {
		w.postFor(some, line)
	}
}
