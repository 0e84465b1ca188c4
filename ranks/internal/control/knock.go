package control

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/internal/link/outage"
	"github.com/goclust/goclust/ranks/internal/roster"
)

// Newcomer describes a process that asks to be let into a running job.
type Newcomer struct {
	// Config has no Rank, Size, Self or Loopback, and a LostAfter only if the user gave one.
	Config

	// Describe opens the process's port, on loopback alone or not. It is called once.
	Describe func(loopback bool) (roster.Member, error)

	// Relay, if set, is the one of Addrs that leads to rank 0 through the launcher,
	// and RelayTime how long Dial waits before it tries that.
	Relay     string
	RelayTime time.Duration

	// SearchTime, if set, is how long the process may take to find the hub at first.
	SearchTime time.Duration
}

// refusal is a failure that trying again will not cure.
type refusal string

func (r refusal) Error() string { return string(r) }

func (refusal) Is(target error) bool { return target == handshake.ErrRefused }

// knocker is a newcomer's way to the hub, and from hub to hub until it is let in.
type knocker struct {
	Newcomer
	client *Client // of no job, for its greetings
	self   *roster.Member

	hub      []string // where a rank has just said that the hub is
	contacts []string // other ways to the job, once it has been found
	giveUp   time.Time
	failure  error // of the last try
	queued   atomic.Bool
}

// Knock returns once a Grow has let the process in, with that Grow's Group. The
// caller must then call Watch or Close.
func Knock(ctx context.Context, n Newcomer) (*Client, uint64, error) {
	config, err := tlsFor(n.Secret)
	if err != nil {
		return nil, 0, err
	}
	if n.StallTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, n.StallTimeout)
		defer cancel()
	}
	n.Rank = handshake.NoRank
	k := &knocker{Newcomer: n, client: newClient(n.Config, config)}
	defer k.client.cancel()
	defer k.client.hub.cancel()
	if n.SearchTime > 0 {
		k.giveUp = time.Now().Add(n.SearchTime)
	}
	if n.StallAfter > 0 {
		defer time.AfterFunc(n.StallAfter, func() { k.warnOfWait(ctx) }).Stop()
	}
	s, w, err := k.awaitWelcome(ctx)
	if err != nil {
		return nil, 0, err
	}
	cfg := k.Config
	cfg.Rank, cfg.Anchored = w.Ranks[0], w.Roster.Anchored
	c := newClient(cfg, config)
	c.session, c.leader, c.Roster = s, w.Ranks[1], *w.Roster
	if !s.isTunneled() {
		s.setWayBack(c.wayBackTo(0, c.leader, c.dialAt(s.wire.conn.RemoteAddr().String())))
	}
	c.known = newFactLog(c.Roster.Members)
	c.hub.begin(&c.Roster)
	c.hub.leader = c.leader
	admission := Notice{Kind: Admitted, Motion: w.Motion}
	c.known.record(admission)
	c.hub.record(admission)
	c.Roster.Members = slices.Concat(c.Roster.Members, w.Motion.Newcomers)
	return c, w.Motion.Group, nil
}

func (k *knocker) warnOfWait(ctx context.Context) {
	text := fmt.Sprintf("cannot reach the job at %s; check that it runs, and firewalls", strings.Join(k.Addrs, ","))
	if k.queued.Load() {
		text = "has reached the job, which has yet to let it in; its ranks must all call Grow"
	}
	k.Logger.WarnContext(ctx, fmt.Sprintf("Join has waited %v: this newcomer %s", k.StallAfter, text))
}

func (k *knocker) awaitWelcome(ctx context.Context) (*uplink, Notice, error) {
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		conn, err := k.find(ctx)
		if conn != nil {
			var s *uplink
			var w Notice
			if s, w, err = k.visit(ctx, conn); s != nil {
				return s, w, nil
			}
		}
		if err != nil {
			return nil, Notice{}, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
		if ctx.Err() != nil || !k.giveUp.IsZero() && time.Now().After(k.giveUp) {
			return nil, Notice{}, k.timedOut(ctx)
		}
	}
}

func (k *knocker) timedOut(ctx context.Context) error {
	switch {
	case k.queued.Load():
		return fmt.Errorf("the job has not let this newcomer in; its ranks must all call Grow: %w", ctx.Err())
	case k.contacts != nil && ctx.Err() == nil:
		return k.lostJob()
	}
	return fmt.Errorf("cannot reach the job (%s); check GOCLUST_ADDR, that the job runs and can grow, and firewalls: %w",
		cmp.Or(k.failure, errNoAnswer).Error(), cmp.Or(ctx.Err(), context.DeadlineExceeded))
}

var errNoAnswer = errors.New("no answer")

func (k *knocker) lostJob() error {
	return &LostError{Text: fmt.Sprintf("the job ended or was cut off before it let this newcomer in (%v); check that it runs, and join again", k.failure)}
}

// find returns a connection to some rank. With no error either, it is worth another try.
func (k *knocker) find(ctx context.Context) (net.Conn, error) {
	searching, stop := context.WithCancel(ctx)
	defer stop()
	addrs, redirected := slices.Concat(k.contacts, k.Addrs), k.hub != nil
	if redirected {
		addrs, k.hub = k.hub, nil
		limit := cmp.Or(k.LostAfter, jobenv.DefaultLostAfter) // by then the ranks would have another hub
		if k.Relay != "" {
			addrs, limit = append(addrs, k.Relay), limit+k.RelayTime
		}
		defer time.AfterFunc(limit, stop).Stop()
	}
	if !k.giveUp.IsZero() {
		defer time.AfterFunc(time.Until(k.giveUp), stop).Stop()
	}
	var refused atomic.Pointer[error]
	conn, err := handshake.Race(searching, addrs, func(ctx context.Context, addr string) (net.Conn, error) {
		raw, err := k.Dial(ctx, addr)
		if err != nil {
			return nil, err
		}
		conn, err := k.client.greet(ctx, raw, 0, handshake.NoRank)
		if errors.Is(err, handshake.ErrRefused) && k.contacts == nil && !redirected { // later, another job may have a lost rank's port
			if !conn.ConnectionState().HandshakeComplete {
				err = fmt.Errorf("%w; a job under srun, mpirun or the like has a secret of its own, and takes no newcomers", err)
			}
			refused.Store(new(fmt.Errorf("cannot join the job at %s: %w", addr, err)))
			time.AfterFunc(refusalTime, stop)
		}
		return conn, err
	})
	switch {
	case err == nil:
		return conn, nil
	case refused.Load() != nil:
		return nil, *refused.Load()
	case k.failure == nil || searching.Err() == nil: // an attempt that was cut short says less
		k.failure = err
	}
	if k.contacts != nil && !redirected && errors.Is(err, syscall.ECONNREFUSED) {
		return nil, k.lostJob()
	}
	return nil, nil
}

// refusalTime is how long the other addresses have to do better than one that
// refuses, which may be another machine's with the same private address.
const refusalTime = time.Second

// visit returns the session and the welcome, if that comes on this connection.
// With no error either, it is worth another try.
func (k *knocker) visit(ctx context.Context, conn net.Conn) (_ *uplink, _ Notice, err error) {
	lostAfter := cmp.Or(k.LostAfter, jobenv.DefaultLostAfter)
	s, err := dialUplink(ctx, conn, handshake.NoRank, lostAfter)
	if err != nil {
		k.failure = err
		return nil, Notice{}, nil
	}
	stop := context.AfterFunc(ctx, s.hangUp)
	isFirst := k.contacts == nil
	w, err := k.converse(s)
	if stop() && w.Kind == welcome {
		return s, w, nil
	}
	s.close()
	if ctx.Err() == nil && (k.queued.Swap(false) || isFirst && k.contacts != nil) { // the ranks need time to agree on the next hub
		k.giveUp = time.Now().Add(2 * outage.Recovery(cmp.Or(k.LostAfter, lostAfter)))
	}
	return nil, Notice{}, err
}

// converse returns the welcome, or why there will be none, or neither.
func (k *knocker) converse(s *uplink) (Notice, error) {
	for {
		n, err := s.next()
		if err != nil {
			k.failure = fmt.Errorf("the rank that it waited at %w", err)
			return Notice{}, nil
		}
		switch n.Kind {
		case elsewhere:
			k.hub, k.failure = n.Addrs, errors.New("its ranks are still meeting, or have lost the one that led them")
			return Notice{}, nil
		case terms:
			k.remember(n.Addrs)
			if k.LostAfter == 0 && n.LostAfter != jobenv.DefaultLostAfter {
				k.LostAfter = n.LostAfter
				return Notice{}, nil // this session beats at another pace
			}
			if err := k.knock(s, n); err != nil {
				return Notice{}, err
			}
		case queued:
			k.queued.Store(true)
		case refused:
			return Notice{}, refusal("the job refused this newcomer: " + n.Text)
		case end:
			return Notice{}, &LostError{Text: "the job ended before it let this newcomer in"}
		case welcome:
			if !n.isWelcome() {
				return Notice{}, refusal("the job sent a welcome that cannot be read; run one build on every host")
			}
			return n, nil
		}
	}
}

// remember keeps some older contacts too, since a hub that is cut off from its
// ranks names none but itself.
func (k *knocker) remember(addrs []string) {
	const kept = 64
	older := slices.DeleteFunc(k.contacts, func(addr string) bool { return slices.Contains(addrs, addr) })
	k.contacts = slices.Concat(addrs, older[:min(len(older), kept)])
}

// knock asks to be let in on the job's terms.
func (k *knocker) knock(s *uplink, job Notice) error {
	k.LostAfter = cmp.Or(k.LostAfter, job.LostAfter)
	switch {
	case k.LostAfter != job.LostAfter:
		return refusal(fmt.Sprintf("this newcomer allows %v of silence but the job allows %v; leave GOCLUST_LOST_AFTER unset, or give the same",
			k.LostAfter, job.LostAfter))
	case k.Anchored && !job.Anchored:
		return refusal("this newcomer is for an anchored job, such as goclust serve, and that one is not; check GOCLUST_ADDR")
	}
	if k.self == nil {
		self, err := k.Describe(job.Loopback)
		if err != nil {
			return err
		}
		self.Ticket = rand.Text()
		k.self = &self
	}
	k.self.Relayed = s.isTunneled()
	s.post(Notice{Kind: knock, Member: k.self})
	return nil
}

// isWelcome reports whether n makes this process a rank of a job that has its hub.
func (n *Notice) isWelcome() bool {
	if len(n.Ranks) != 2 || n.Roster == nil || n.Roster.Founders < 1 {
		return false
	}
	admission := Notice{Kind: Admitted, Motion: n.Motion}
	return admission.sound(maxNumber) && slices.Equal(roster.Ranks(roster.Pointers(n.Roster.Members)), n.Motion.Members) &&
		n.Motion.Newcomers[0].Rank > slices.Max(n.Motion.Members) &&
		slices.Contains(roster.Ranks(roster.Pointers(n.Motion.Newcomers)), n.Ranks[0]) && n.Ranks[1] >= 0 && n.Ranks[1] < n.Ranks[0]
}
