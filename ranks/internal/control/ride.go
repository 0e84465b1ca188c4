package control

import (
	"context"
	"net"
	"time"

	"github.com/goclust/goclust/internal/link/outage"
)

// A rank that rides with a relay never depends on it. At the first sign of trouble,
// with the relay or beyond, it dials the hub and goes on with its session there,
// long before either end would give up. The hub soon finds it a relay again.

// relayPatience is how long a rider puts up with a silent relay. It has a ceiling for
// the sake of jobs with a long LostAfter, whose relay may sit in a debugger.
func relayPatience(lostAfter time.Duration) time.Duration {
	return min(max(lostAfter/4, 250*time.Millisecond), 10*time.Second)
}

// wayBack dials the hub until ctx ends. With no connection, it reports whether the
// hub's port is shut.
type wayBack func(ctx context.Context) (conn net.Conn, shut bool)

// ride is the part of an uplink that looks after its way through a relay.
type ride struct {
	riding   bool
	stranded bool        // the relay has gone, or is going
	moving   bool        // a task looks for another wire
	alarm    *time.Timer // for a relay that is silent
	due      time.Time   // when that should ring
	warned   bool        // it was so at the last ring
}

// setRiding expects mu to be held.
func (u *uplink) setRiding(riding bool) {
	if u.alarm != nil {
		u.alarm.Stop()
	}
	u.ride = ride{riding: riding}
	if riding {
		u.due = time.Now().Add(relayPatience(u.lostAfter) / 2)
		u.alarm = time.AfterFunc(relayPatience(u.lostAfter)/2, u.checkRelay)
	}
}

// leftForRelay returns how much longer it may be silent. It expects mu to be held.
func (u *uplink) leftForRelay() time.Duration {
	return relayPatience(u.lostAfter)*3/4 - u.wire.input.waited()
}

// checkRelay acts once it has twice found the relay silent, since the first time may
// only be the end of a suspension of the job. A ring that comes late does not count:
// on a host so short of cores, the relay's word is late too.
func (u *uplink) checkRelay() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !u.riding || u.closed {
		return
	}
	patience := relayPatience(u.lostAfter)
	left := u.leftForRelay()
	if left <= 0 && u.warned && time.Since(u.due) < patience/16 {
		u.goDirect()
	}
	u.warned = left <= 0
	if u.warned {
		left = patience / 4
	}
	u.due = time.Now().Add(left)
	u.alarm.Reset(left)
}

// alight follows the relay's word that it is closing. If that is because the hub has
// hung up, the hub is as good as lost, and gets only a moment to show that it is not.
// It expects mu to be held.
func (u *uplink) alight(hubHungUp bool) {
	u.stranded = true
	u.goDirect()
	if !hubHungUp {
		return
	}
	w := u.wire
	u.spawn(func() {
		select {
		case <-time.After(relayPatience(u.lostAfter) / 4):
			if now, _ := u.way(); now == w {
				u.hangUp()
			}
		case <-u.ctx.Done():
		}
	})
}

// outlives follows the failure of a read on w, and reports whether the session goes on
// on another wire.
func (u *uplink) outlives(w *wire) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	for u.wire == w && u.riding && !u.closed {
		u.stranded = true
		u.goDirect()
		u.mu.Unlock()
		select {
		case <-u.moved:
		case <-u.ctx.Done():
		}
		u.mu.Lock()
	}
	return u.wire != w
}

// leaveRelay has a rider go straight to the hub. It never blocks.
func (u *uplink) leaveRelay() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.goDirect()
}

// goDirect is leaveRelay for a caller that holds mu.
func (u *uplink) goDirect() {
	if !u.riding || u.moving {
		return
	}
	u.moving = true
	back := u.wayBack
	u.spawn(func() {
		for u.ctx.Err() == nil && !u.tryDirect(back) {
			select {
			case <-time.After(min(u.beat, outage.RedialPause)):
			case <-u.ctx.Done():
			}
		}
	})
}

// tryDirect reports whether that has settled the matter.
func (u *uplink) tryDirect(back wayBack) bool {
	conn, shut := back(u.ctx)
	if conn != nil {
		u.watch.Answered()
		w, err := newWire(u.ctx, conn, true, u.lostAfter)
		if err == nil {
			u.move(w, false, isRelayed(conn))
		}
		return err == nil
	}
	if !shut {
		return false
	}
	u.mu.Lock()
	stranded, relayRuns := u.stranded, u.leftForRelay() > 0
	u.moving = false
	u.mu.Unlock()
	switch {
	case stranded:
		u.hangUp()
	// As for any rank, a refusal shows that the hub's host is there. But behind a silent
	// relay this is no outage: the hub may have ended, and the next will not wait for long.
	case relayRuns:
		u.watch.Answered()
	}
	return true
}

// move takes the session to w, which it owns from now on.
func (u *uplink) move(w *wire, riding, tunneled bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.closed {
		u.former = append(u.former, w)
		return
	}
	u.wire.stopReading()
	u.former = append(u.former, u.wire)
	u.use(w, riding, tunneled)
	select {
	case u.moved <- struct{}{}:
	default:
	}
}

// rideWith moves the session to the relay that find leads to, if it can. It never blocks.
func (u *uplink) rideWith(find func(context.Context) *wire) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.riding || u.moving || u.closing || u.wayBack == nil || u.relay.hasRiders() {
		return
	}
	u.moving = true // and so it takes no riders
	if r := u.relay; r != nil && !u.closed {
		u.relay = nil
		u.spawn(r.close)
	}
	u.spawn(func() {
		if w := find(u.ctx); w != nil {
			u.move(w, true, false)
			return
		}
		u.mu.Lock()
		defer u.mu.Unlock()
		u.moving = false
	})
}

// boardAt asks another rank of this host for a ride to the hub of leader. It returns
// nil if there is none to be had.
func (c *Client) boardAt(ctx context.Context, rank, leader int) *wire {
	ctx, cancel := context.WithTimeout(ctx, relayPatience(c.cfg.LostAfter))
	defer cancel()
	raw, err := c.hooks.Dial(ctx, rank)
	if err != nil {
		return nil
	}
	conn, err := c.greet(ctx, raw, c.Roster.Job, rank)
	if err != nil {
		return nil
	}
	w, err := newWire(ctx, conn, true, c.cfg.LostAfter)
	if err != nil {
		return nil
	}
	w.post(Notice{Kind: board, Ranks: []int{leader}})
	if n, err := w.readWithin(ctx, relayPatience(c.cfg.LostAfter)); err != nil || n.Kind != aboard {
		w.close()
		return nil
	}
	return w
}
