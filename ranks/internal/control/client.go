package control

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/goclust/goclust/internal/messaging/stall"
	"github.com/goclust/goclust/ranks/internal/roster"
)

const (
	// flushTime is how long a rank that fails waits for its last notices to be read.
	flushTime = 2 * time.Second

	// flushSearchTime is how much of that it gives to finding a new hub, or as that
	// hub to letting the others find it. A launcher is about to lose patience.
	flushSearchTime = 500 * time.Millisecond
)

// Hooks are what a Client needs from its rank.
type Hooks struct {
	// Hear takes each fact, and each Stalled, from one goroutine. It may block only for a moment.
	Hear func(Notice)
	// Snapshot says what the rank is doing.
	Snapshot func() stall.Snapshot
	// Dial opens a connection that comes out at the Admit of another rank.
	Dial func(ctx context.Context, rank int) (net.Conn, error)
}

// Client is a rank's part in the control plane.
type Client struct {
	Roster roster.Roster // as this rank found the job

	cfg    Config
	hub    *hub
	hooks  Hooks
	ctx    context.Context // ends all search for a hub
	cancel context.CancelFunc
	ended  chan struct{} // nothing more will come

	lingering sync.WaitGroup // the door, and sessions that are over, for as long as they have riders

	mu      sync.Mutex
	session *uplink // nil between hubs
	leader  int     // the rank whose hub that is with
	known   factLog
	said    []Notice // what a later hub must hear again
	oldSaid int      // how much of that came before the last Grow
	ballots map[uint64]*ballot
	surveys map[uint64]*survey
	asked   uint64 // surveys so far

	guests    bool          // newcomers wait at the hub
	completed uint64        // names the last Grow whose newcomers can all be dialled
	changed   chan struct{} // if any caller waits, closed when one of those two changes
}

func newClient(cfg Config, config *tls.Config) *Client {
	c := &Client{
		cfg: cfg, hub: newHub(cfg, config), ended: make(chan struct{}), known: newFactLog(nil),
		ballots: make(map[uint64]*ballot), surveys: make(map[uint64]*survey),
	}
	c.hub.carry = c.carry
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c
}

// Watch starts to follow the job, from hub to hub, until it ends for this rank.
func (c *Client) Watch(hooks Hooks) {
	c.mu.Lock()
	c.hooks = hooks
	c.mu.Unlock()
	c.hub.follow(c.leader, hooks.Dial)
	if c.cfg.Rank >= c.Roster.Founders {
		c.arrive()
	}
	go func() {
		defer close(c.ended)
		defer c.hub.redirectWaiting()
		for leader, s := c.leader, c.session; s != nil && c.follow(leader, s) && !c.cfg.Anchored; {
			leader, s = c.succeed()
		}
	}()
}

// arrive tells the hub that this newcomer may be dialled.
func (c *Client) arrive() {
	if leader := c.leader; c.hooks.Dial != nil && !c.session.isTunneled() {
		c.reachAt(c.session, c.Roster.Job, leader, func(ctx context.Context) (net.Conn, error) { return c.hooks.Dial(ctx, leader) })
	}
	c.session.post(Notice{Kind: arrived})
}

// follow listens to one hub, and reports whether another is needed.
func (c *Client) follow(leader int, s *uplink) bool {
	defer func() {
		c.mu.Lock()
		c.session, c.guests = nil, false
		c.mu.Unlock()
		if s.currentRelay().hasRiders() { // one that is frozen must not keep this rank from the next hub
			c.lingering.Go(s.close)
		} else {
			s.close()
		}
	}()
	for !c.isGone(leader) && !c.isGone(c.cfg.Rank) {
		n, err := s.next()
		switch {
		case err != nil:
			c.learn(lost(leader, fmt.Sprintf("%s %v", c.name(leader), err)))
		case n.Kind == end:
			return false
		case !n.sound(c.known.next): // only this goroutine changes it
		case n.Kind == invite:
			s.rideWith(func(ctx context.Context) *wire { return c.boardAt(ctx, n.Ranks[0], leader) })
		default:
			c.dispatch(n)
		}
	}
	return !c.isGone(c.cfg.Rank) && c.ctx.Err() == nil
}

func (c *Client) dispatch(n Notice) {
	switch n.Kind {
	case Stalled:
		c.hooks.Hear(n)
	case unreachable:
		n.Kind = disputed
		c.Post(n)
	case motion:
		c.hearRuling(*n.Motion)
	case waiting, complete:
		c.hearOfNewcomers(n)
	case question:
		c.Post(Notice{Kind: answer, Ranks: []int{n.Ranks[0], c.cfg.Rank}, Survey: n.Survey, Snapshot: new(c.hooks.Snapshot())})
	case answer:
		c.hearAnswer(n)
	default:
		c.learn(n)
	}
}

func (c *Client) learn(fact Notice) {
	c.mu.Lock()
	news := c.known.record(fact)
	c.mu.Unlock()
	if news {
		c.hub.learnWhileDormant(fact)
		c.hooks.Hear(fact)
	}
}

func (c *Client) isGone(rank int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.known.isGone(rank)
}

func (c *Client) name(rank int) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.known.name(rank)
}

// Live returns the ranks that are in the job, in order.
func (c *Client) Live() []int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.known.live()
}

// Rank returns this rank's number.
func (c *Client) Rank() int { return c.cfg.Rank }

// LostAfter returns the job's.
func (c *Client) LostAfter() time.Duration { return c.cfg.LostAfter }

// Gone returns the ranks that have left or been lost, in order. Those from
// before the last Grow but one are left out.
func (c *Client) Gone() []int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.known.gone))
}

// Ended returns a channel that is closed once this rank is out of the job.
func (c *Client) Ended() <-chan struct{} { return c.ended }

// Post sends a fact to every rank, or a Stalled to one. It never blocks.
func (c *Client) Post(n Notice) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n.Kind != answer && n.Kind != question {
		c.said = append(c.said, n)
	}
	c.send(n)
}

// send expects mu to be held.
func (c *Client) send(n Notice) {
	if c.session != nil {
		c.session.post(n)
	}
}

// Unreachable says that this rank's link to another has failed. If that rank is
// dead, frozen or on its way out, that is the news. If not, one of the two is lost.
func (c *Client) Unreachable(peer int, cause error) {
	c.Post(Notice{Kind: unreachable, Ranks: []int{c.cfg.Rank, peer}, Text: cause.Error()})
}

// Finish says that this rank needs no other any more. Once that holds for all of
// them, the job has Ended.
func (c *Client) Finish() { c.Post(Notice{Kind: finished}) }

// ErrOrderly is the reason for a Close after which the other ranks should go on.
var ErrOrderly = errors.New("it meant to")

// Close leaves the job. If others are still in it, they are told why. It must not
// run beside Watch.
func (c *Client) Close(why error) {
	defer c.cancel()
	defer time.AfterFunc(flushSearchTime, c.cancel).Stop()
	if c.hooks.Hear == nil { // the rank could not start
		c.cancel()
		c.Watch(Hooks{Hear: func(Notice) {}, Snapshot: func() stall.Snapshot { return stall.Snapshot{} }})
	}
	// After a good run, a rank that is merely slow must not take the hub for lost.
	patience := c.cfg.LostAfter
	if why != nil {
		patience = flushTime
		left := Notice{Kind: Left, Ranks: []int{c.cfg.Rank}, Text: c.name(c.cfg.Rank) + " left the job", Orderly: errors.Is(why, ErrOrderly)}
		if !left.Orderly {
			left.Text += ": " + why.Error()
		}
		c.Post(left)
		defer time.AfterFunc(flushTime/2, c.leaveRelay).Stop() // which may be frozen
	}
	select {
	case <-c.ended:
	case <-time.After(patience):
		c.mu.Lock()
		if c.session != nil {
			c.session.hangUp()
		}
		c.mu.Unlock()
		<-c.ended
	}
	c.lingering.Wait()
	c.hub.close(patience)
}

func (c *Client) leaveRelay() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session != nil {
		c.session.leaveRelay()
	}
}
