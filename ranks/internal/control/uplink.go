package control

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/goclust/goclust/internal/link/outage"
)

// uplink is a Client's end of its session. Its wire leads straight to the hub, and
// may then carry other ranks too (relay.go), or else to a relay (ride.go).
type uplink struct {
	session
	rank      int
	lostAfter time.Duration
	tasks     sync.WaitGroup
	moved     chan struct{} // signalled when the wire changes

	// The session's mutex guards these.
	reach    func(context.Context) bool // nil unless this end can ask after the other
	wayBack  wayBack                    // nil if it must not ride
	tunneled bool                       // the way to the hub passes through the launcher
	relay    *relay                     // nil until a rank comes to ride
	known    bool                       // the hub has answered on some wire
	former   []*wire                    // kept open until the hub has left them, lest it take this rank for dead
	closing  bool
	ride
}

// startUplink starts a session on a wire. With a way back, that leads to a relay.
func startUplink(w *wire, rank int, lostAfter time.Duration, tunneled bool, back wayBack) *uplink {
	u := &uplink{
		session: session{ticket: rand.Uint64(), wire: w},
		rank:    rank, lostAfter: lostAfter, moved: make(chan struct{}, 1), wayBack: back,
	}
	u.start(context.Background(), lostAfter, u.tick)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.use(w, back != nil, tunneled)
	return u
}

// dialUplink starts a session on a connection to the hub. It owns conn, even if it fails.
func dialUplink(ctx context.Context, conn net.Conn, rank int, lostAfter time.Duration) (*uplink, error) {
	w, err := newWire(ctx, conn, true, lostAfter)
	if err != nil {
		return nil, err
	}
	return startUplink(w, rank, lostAfter, isRelayed(conn), nil), nil
}

// use expects mu to be held.
func (u *uplink) use(w *wire, riding, tunneled bool) {
	u.tunneled = tunneled
	if tunneled {
		u.watch.CannotAsk()
	}
	u.setRiding(riding)
	place := Place{Rank: u.rank, Move: u.moves + 1, Known: u.known, Relayed: tunneled}
	u.announce(w, ownSlot, place)
	u.moveTo(w, ownSlot, place.Move)
}

func (u *uplink) isTunneled() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.tunneled
}

func (u *uplink) tick() {
	state, lapsed, next := u.check()
	if state == outage.Lost {
		u.hangUp()
		return
	}
	n := Notice{Kind: beat, Late: u.currentRelay().lateRiders()}
	if state == outage.Missed || lapsed { // a hub that thaws must learn that it was missed
		n.Kind = missed
	}
	u.signal(n.encode())
	if state == outage.Missed {
		u.ask()
	} else if u.watch.Silent() >= u.lostAfter { // one that cannot ask has this much longer
		u.leaveRelay()
	}
	u.tickAfter(next)
}

func (u *uplink) reachWith(reach func(context.Context) bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.reach = reach
}

func (u *uplink) setWayBack(back wayBack) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.wayBack = back
}

// ask tries the hub on a new connection. It never blocks.
func (u *uplink) ask() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if reach := u.reach; u.riding {
		u.goDirect()
	} else if reach != nil && !u.closed {
		u.tasks.Go(func() { u.watch.Ask(u.ctx, reach) })
	}
}

// next returns the next notice, or what became of the hub, worded to follow its name.
// Riders hear the hub only while it is called.
func (u *uplink) next() (Notice, error) {
	for {
		w, _ := u.way()
		n, err := w.read()
		if err == nil {
			n, err = u.passOn(n)
		}
		switch {
		case err == nil && u.hear(w, &n):
			return n, nil
		case err == nil && n.Kind == missed:
			u.ask()
		case err == nil && n.Kind == hungUp && len(n.Slots) == 0:
			u.hangUp()
		case err != nil && !u.outlives(w):
			err = u.whyEnded()
			byHub := errors.Is(err, errEnded) && u.ctx.Err() == nil && !u.lapsed()
			u.currentRelay().tellAll(Notice{Kind: alight, Fatal: byHub}.encode())
			return Notice{}, err
		}
	}
}

// passOn gives riders their part of a notice from the hub, and returns this rank's.
func (u *uplink) passOn(n Notice) (Notice, error) {
	switch n.Kind {
	case beat, missed:
		u.currentRelay().tellAll(heartbeat)
	case hungUp:
		u.currentRelay().drop(n.Slots)
	case carried:
		u.currentRelay().tell(n.Slots, n.Inner)
		if slices.Contains(n.Slots, ownSlot) {
			return n.unwrap()
		}
		return Notice{Kind: beat}, nil
	}
	return n, nil
}

// hear reports whether a notice that came on w is for the caller of next.
func (u *uplink) hear(w *wire, n *Notice) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if w != u.wire { // the hub will say it again
		*n = Notice{}
		return false
	}
	switch n.Kind {
	case pulse, hungUp:
	case alight:
		u.alight(n.Fatal)
	case resume:
		u.watch.Heard()
		u.known = true
		if n.Place == nil || !u.sequence.resume(n.Place.First) {
			*n = Notice{Kind: hungUp}
		}
		for _, old := range u.former {
			u.spawn(old.close)
		}
		if !u.closed {
			u.former = nil
		}
	default:
		u.known = u.known || n.Kind != beat // which a relay passes on to all
		return u.take(n)
	}
	return false
}

// spawn starts a task, unless close may be waiting for the last one already. It
// expects mu to be held.
func (u *uplink) spawn(task func()) {
	if !u.closed {
		u.tasks.Go(task)
	}
}

// close gives any riders a moment to find another way, and then hangs up. It must
// not run beside next.
func (u *uplink) close() {
	u.mu.Lock()
	u.closing = true
	r := u.relay
	u.mu.Unlock()
	var reader sync.WaitGroup
	if r.hasRiders() && u.ctx.Err() == nil {
		reader.Go(func() {
			for err := error(nil); err == nil; {
				_, err = u.next()
			}
		})
	}
	if r != nil {
		r.close()
		w, _ := u.way()
		w.drain(lingerTime) // the hub waits to hear that the riders have gone
	}
	u.hangUp()
	reader.Wait()
	u.tasks.Wait()
	u.mu.Lock()
	defer u.mu.Unlock()
	u.setRiding(false)
	for _, w := range append(u.former, u.wire) {
		w.close()
	}
}
