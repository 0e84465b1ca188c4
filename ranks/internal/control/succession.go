package control

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/goclust/goclust/internal/link/outage"
	"github.com/goclust/goclust/internal/sys/awake"
)

// Admit serves a connection that another rank opened with Hooks.Dial, until that
// rank hangs up or the Client is closed.
func (c *Client) Admit(conn net.Conn) { c.hub.admit(conn, c.Roster.Job) }

// succeed moves to the next hub, and returns its rank and the session with it.
// That is nil if the Client is closing.
func (c *Client) succeed() (int, *uplink) {
	for c.ctx.Err() == nil {
		leader, conn := c.findNextHub()
		if c.ctx.Err() != nil && conn == nil {
			break
		}
		c.hub.follow(leader, c.hooks.Dial)
		if leader == c.cfg.Rank {
			conn = c.hub.connectSelf()
			c.hub.wg.Go(c.hub.awaitRanks)
		}
		redial := func(ctx context.Context) (net.Conn, error) { return c.hooks.Dial(ctx, leader) }
		s, err := c.openSession(c.ctx, conn, c.Roster.Job, leader, redial)
		if err != nil {
			c.passOver(leader, err)
			continue
		}
		c.mu.Lock()
		c.session, c.leader = s, leader
		s.post(Notice{Kind: rejoin, Relayed: isRelayed(conn), History: slices.Concat(c.known.facts, c.said, c.votes())})
		c.mu.Unlock()
		return leader, s
	}
	return 0, nil
}

func (c *Client) passOver(rank int, why error) {
	if c.ctx.Err() == nil {
		c.learn(lost(rank, absence(c.name(rank), why)))
	}
}

func absence(name string, why error) string {
	return fmt.Sprintf("%s was gone when the ranks regrouped (%v); see its output, and check its host", name, why)
}

// attempt is the outcome of dialling one rank's hub.
type attempt struct {
	conn net.Conn
	err  error
	done chan struct{}
}

// findNextHub returns the lowest rank that answers and a connection to it, or
// else this rank. All lower ranks are then lost.
//
// It tries the first alone, which is nearly always enough. If that is slow it
// tries ever more at once, since a host that goes down takes many with it.
func (c *Client) findNextHub() (int, net.Conn) {
	candidates := slices.DeleteFunc(c.Live(), func(rank int) bool { return rank >= c.cfg.Rank })
	ctx, cancel := context.WithCancel(c.ctx)
	var attempts []*attempt
	defer func() {
		cancel()
		for _, a := range attempts {
			<-a.done
			if a.err == nil && a.conn != nil {
				a.conn.Close()
			}
		}
	}()
	widen := func(count int) {
		for _, rank := range candidates[len(attempts):min(count, len(candidates))] {
			attempts = append(attempts, c.tryHub(ctx, rank))
		}
	}
	ticker := time.NewTicker(c.cfg.LostAfter / missedBeats)
	defer ticker.Stop()
	for i := 0; i < len(candidates) && ctx.Err() == nil; {
		widen(max(i+1, len(attempts)))
		select {
		case <-ticker.C:
			if !slices.ContainsFunc(attempts, (*attempt).succeeded) {
				widen(8 * len(attempts))
			}
		case <-attempts[i].done:
			if a := attempts[i]; a.err == nil {
				attempts = slices.Delete(attempts, i, i+1)
				return candidates[i], a.conn
			}
			c.passOver(candidates[i], attempts[i].err)
			i++
		}
	}
	return c.cfg.Rank, nil
}

func (a *attempt) succeeded() bool {
	select {
	case <-a.done:
		return a.err == nil
	default:
		return false
	}
}

func (c *Client) tryHub(ctx context.Context, rank int) *attempt {
	a := &attempt{done: make(chan struct{})}
	go func() {
		defer close(a.done)
		ctx, cancel := awake.WithTimeout(ctx, c.cfg.LostAfter)
		defer cancel()
		if a.conn, a.err = c.hooks.Dial(ctx, rank); a.err == nil {
			a.conn, a.err = c.greet(ctx, a.conn, c.Roster.Job, rank)
		}
		if a.err != nil && ctx.Err() != nil {
			a.err = fmt.Errorf("no answer in %v", c.cfg.LostAfter)
		}
	}()
	return a
}

// regroupBeats is how long a new hub waits for a rank. That may have noticed the
// loss a little later, and have spent LostAfter on a rank that did not answer.
const regroupBeats = missedBeats + 4

// awaitRanks gives up on the ranks that do not come to a new hub, or after a
// Grow: at once if their ports are closed, and else after regroupBeats. One that
// answers at its port gets LostAfter more: the last hub may have frozen half-way
// through saying that it leaves, and that rank must then sit out its silence.
func (h *hub) awaitRanks() {
	interval := h.cfg.LostAfter / missedBeats
	pause := min(interval, 250*time.Millisecond)
	patience := regroupBeats
	h.mu.Lock()
	dial, relayed := h.dial, h.relayed
	h.mu.Unlock()
	if relayed { // such a rank is slow to give up on the last hub
		patience += int((outage.Recovery(h.cfg.LostAfter) - h.cfg.LostAfter) / interval)
	}
	var answered sync.Map // the ranks that have, at any time
	for beats := 0; ; beats++ {
		select {
		case <-time.After(pause):
		case <-h.ctx.Done():
			return
		}
		h.mu.Lock()
		absent := h.absent()
		h.mu.Unlock()
		if len(absent) == 0 {
			return
		}
		if beats >= patience+missedBeats && h.yieldTo(absent) { // only those that answer are left
			return
		}
		start := time.Now()
		ctx, cancel := context.WithTimeout(h.ctx, interval)
		var wg sync.WaitGroup
		for _, rank := range absent {
			if _, lives := answered.Load(rank); beats >= patience+missedBeats || beats >= patience && !lives {
				h.giveUpOn(rank, fmt.Errorf("no word in %v", time.Duration(beats)*interval))
				continue
			}
			wg.Go(func() {
				if conn, err := dial(ctx, rank); err == nil {
					conn.Close()
					answered.Store(rank, true)
				} else if time.Since(start) < interval && ctx.Err() == nil {
					h.giveUpOn(rank, err)
				}
			})
		}
		wg.Wait()
		cancel()
		pause = interval - time.Since(start)
	}
}

// yieldTo has a new hub step down if more ranks live and stay away than it has. They
// passed it over while it was frozen, and wait at the hub of one that is here.
func (h *hub) yieldTo(absent []int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	absent = slices.DeleteFunc(slices.Clone(absent), func(rank int) bool { return h.room.arriving[rank] })
	if h.terms.Anchored || 2*len(absent) <= h.known.size() {
		return false
	}
	return h.announce(h.outwaited(absent[0]))
}

// postpone keeps a new hub's own rank from leaving before the others have come,
// or they would never hear why it left, or what else it knew.
func (h *hub) postpone(ownLeave Notice) {
	h.ownLeave = &ownLeave
	h.spawn(func() {
		select {
		case <-time.After(flushSearchTime):
			h.mu.Lock()
			defer h.mu.Unlock()
			if h.announce(ownLeave) {
				h.settle()
			}
		case <-h.ctx.Done():
		}
	})
}

// absent returns the ranks that this hub still expects.
func (h *hub) absent() (ranks []int) {
	for _, m := range h.known.members {
		if rank := m.Rank; rank > h.cfg.Rank && h.sessions[rank] == nil && !h.out(rank) {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

func (h *hub) giveUpOn(rank int, why error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.sessions[rank] == nil && !h.isAccused(rank) {
		h.onceActive(lost(rank, absence(h.known.name(rank), why)), rank)
	}
}
