package ranks

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/ranks/internal/control"
)

// job is this process's part in a job. It ties the messaging engine to the
// control plane and the links, and is shared by all of the process's Comms.
type job struct {
	rank    int
	members []Member
	roster  control.Roster
	world   *Comm // the one from Join

	engine   *p2p.Engine
	endpoint link.Endpoint
	origin   origin
	control  *control.Client // nil in a job of one
	watchdog *watchdog

	life       context.Context // ends, with the cause, once no Comm can work again
	end        context.CancelCauseFunc
	partShrunk atomic.Bool // ranks have gone on after a loss, but not with the whole job
	lastFault  time.Time   // when hear last learnt of one
	stopOnce   sync.Once
	tasks      sync.WaitGroup
}

// start sets the job going, or releases all that it holds.
func (j *job) start(cfg Config, roster control.Roster, overrides override.Settings) (err error) {
	defer func() {
		if err != nil {
			j.stop(err)
		}
	}()
	j.life, j.end = context.WithCancelCause(context.Background())
	j.roster, j.watchdog = roster, newWatchdog(j, cfg, overrides)
	offers := make([]link.Offer, cfg.Size)
	self := roster.Members[j.rank]
	opts := p2p.Options{
		Job: j, Rank: j.rank, Size: cfg.Size, Window: p2p.Window(cfg.Size),
		RanksPerCore: roster.PerCore[self.Offer.Host],
	}
	for rank, m := range roster.Members {
		offers[rank] = m.Offer
		j.members = append(j.members, Member{Rank: rank, Host: m.Offer.Host})
		opts.YieldToGoroutines = opts.YieldToGoroutines || rank != j.rank && m.Process == self.Process
	}
	if overrides.NoEager {
		opts.Window = 0
	}
	if j.engine, err = p2p.New(opts); err != nil {
		return err
	}
	j.world = j.newComm(0, upTo(cfg.Size))
	j.world.whole = true
	if j.control != nil {
		if err := j.endpoint.Serve(link.Job{
			ID: roster.Job, Secret: cfg.Secret, Rank: j.rank, Offers: offers, LostAfter: cfg.LostAfter,
			Relay: j.origin.relay(), Control: j.control.Admit,
		}, j.attach(cfg.Logger)); err != nil {
			return err
		}
		j.warnOfHostsWithoutRDMA(cfg.Logger)
		j.noteEncryptedRDMA(cfg.Logger)
		j.control.Watch(control.Hooks{Hear: j.hear, Snapshot: j.watchdog.snapshot, Dial: j.endpoint.DialControl})
	}
	j.watchdog.start(j.life, roster.Job)
	return nil
}

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// post tells the job something, even if it is a job of one.
func (j *job) post(n control.Notice) {
	if j.control == nil {
		j.hear(n)
	} else {
		j.control.Post(n)
	}
}

func (j *job) hear(n control.Notice) {
	j.tellLauncher(n)
	fault := &p2p.Fault{Kind: ErrRevoked, Text: n.Text, Ranks: n.Ranks}
	switch {
	case n.Kind == control.Lost:
		fault.Kind = ErrRankLost
	case n.Mismatch:
		fault.Kind = ErrMismatch
	}
	switch {
	case n.Kind == control.Stalled:
		j.watchdog.hear(n)
	case n.Kind == control.Revoked:
		j.engine.Revoke(n.Group, fault)
	case n.Kind == control.Aborted || n.Ranks[0] == j.rank:
		j.end(fault)
		j.engine.Lose(j.rank, fault) // every Comm holds this rank
	default:
		j.engine.Lose(n.Ranks[0], fault)
	}
}

// Name implements p2p.Job.
func (j *job) Name(rank int) string { return j.members[rank].String() }

// Link implements p2p.Job.
func (j *job) Link(peer int) string { return j.endpoint.Link(peer) }

// Fallback implements p2p.Job.
func (j *job) Fallback(peer int) string { return j.endpoint.Fallback(peer) }

// Connect implements p2p.Job.
func (j *job) Connect(peer int) { j.endpoint.Connect(peer) }

// Unreachable implements p2p.Job.
func (j *job) Unreachable(peer int, err error) { j.control.Unreachable(peer, err) }

// Revoked implements p2p.Job.
func (j *job) Revoked(group uint64, fault *p2p.Fault) {
	if j.control != nil {
		j.control.Post(control.Notice{
			Kind: control.Revoked, Group: group, Ranks: fault.Ranks, Text: fault.Text,
			Mismatch: errors.Is(fault.Kind, ErrMismatch),
		})
	}
}

// Explain implements p2p.Job.
func (j *job) Explain(op string, err error) error {
	explained := &OpError{Op: op, Err: err}
	if fault, ok := errors.AsType[*p2p.Fault](err); ok {
		for _, rank := range fault.Ranks {
			explained.Peers = append(explained.Peers, j.members[rank])
		}
	}
	return explained
}
