package ranks

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/ranks/internal/control"
	"github.com/goclust/goclust/ranks/internal/roster"
)

// job is this process's part in a job. It ties the messaging engine to the
// control plane and the links, and is shared by all of the process's Comms.
type job struct {
	rank      int
	self      *roster.Member
	terms     roster.Terms
	directory directory

	engine   *p2p.Engine
	endpoint link.Endpoint
	origin   origin
	control  *control.Client // nil in a job of one that cannot grow
	watchdog *watchdog
	tracer   *tracer // nil unless the job is traced
	abortion abortion

	life       context.Context // ends, with the cause, once no Comm can work again
	end        context.CancelCauseFunc
	partShrunk atomic.Bool // ranks have gone on after a loss, but not with the whole job
	lastFault  time.Time   // when hear last learnt of one
	left       atomic.Bool // this rank has called Leave
	stopPulse  func()      // see origin.pulse
	stopped    atomic.Bool
	stopOnce   sync.Once
	tasks      sync.WaitGroup
}

// start sets the job going and returns its Comm, which has that id, or releases
// all that it holds.
func (j *job) start(cfg Config, found roster.Roster, id uint64, overrides override.Settings) (world *Comm, err error) {
	defer func() {
		if err != nil && cfg.Newcomer {
			j.stop(control.ErrOrderly) // its trouble must not end the job
		} else if err != nil {
			j.stop(err)
		}
	}()
	j.life, j.end = context.WithCancelCause(context.Background())
	j.abortion.won, j.abortion.over = make(chan struct{}), make(chan struct{})
	j.terms, j.watchdog = found.Terms, newWatchdog(j, cfg, overrides)
	members := roster.Pointers(found.Members)
	numbers, perCore := roster.Ranks(members), roster.PerCore(members)
	j.self = members[slices.Index(numbers, j.rank)]
	j.directory.add(found.Members)
	if j.tracer, err = j.newTracer(cfg, found); err != nil {
		return nil, err
	}
	opts := p2p.Options{
		Job: j, Rank: j.rank, Size: slices.Max(numbers) + 1, Window: p2p.Window(found.Founders),
		RanksPerCore: perCore[j.self.Offer.Host], YieldToGoroutines: j.sharesProcess(members), Trace: j.tracer.recording(),
		Guest: isLibrary(),
	}
	if overrides.NoEager {
		opts.Window = 0
	}
	if found.DeepBuffers || j.rank == 0 && cfg.DeepBuffers { // a job of one has no terms
		opts.Reserve = p2p.Reserve(opts.Window)
	}
	if j.engine, err = p2p.New(opts); err != nil {
		return nil, err
	}
	world = j.newComm(id, members, perCore, &lineage{whole: true})
	world.lineage.current = world
	if j.control != nil {
		offers := make([]*link.Offer, len(members))
		for i, m := range members {
			offers[i] = &m.Offer
		}
		if err := j.endpoint.Serve(link.Job{
			ID: found.Job, Secret: cfg.Secret, Rank: j.rank, Offers: offers, Ranks: numbers, LostAfter: cfg.LostAfter,
			Relay: j.origin.relay(), Control: j.tracer.admitting(j.control.Admit), Newcomer: j.control.AdmitNewcomer,
		}, j.attach(cfg.Logger)); err != nil {
			return nil, err
		}
		j.warnOfHostsWithoutRDMA(cfg.Logger, numbers)
		j.noteEncryptedRDMA(cfg.Logger)
		j.control.Watch(control.Hooks{Hear: j.hear, Snapshot: j.watchdog.snapshot, Dial: j.endpoint.DialControl})
	}
	j.watchdog.start(j.life, found.Job)
	j.tracer.start()
	return world, nil
}

// sharesProcess reports whether another of members is a goroutine of this process.
func (j *job) sharesProcess(members []*roster.Member) bool {
	return slices.ContainsFunc(members, func(m *roster.Member) bool { return m.Rank != j.rank && m.Process == j.self.Process })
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
	if n.Kind == control.Admitted {
		j.introduce(n.Motion.Newcomers)
		return
	}
	if n.Kind == control.Aborted && n.Step != control.Halt {
		j.hearAbort(n)
		return
	}
	j.tellLauncher(n)
	j.tracer.hear(n)
	fault := &p2p.Fault{Kind: ErrRevoked, Text: n.Text, Ranks: n.Ranks}
	switch {
	case n.Orderly && n.Ranks[0] == j.rank:
		fault = &p2p.Fault{Kind: ErrClosed, Text: "this rank has left the job"}
	case n.Kind == control.Lost || n.Orderly:
		fault.Kind = ErrRankLost
	case n.Mismatch:
		fault.Kind = ErrMismatch
	}
	switch {
	case n.Kind == control.Stalled:
		j.watchdog.hear(n)
	case n.Kind == control.Revoked:
		j.engine.Revoke(n.Group, fault)
	case n.Kind == control.Aborted || n.Ranks[0] == j.rank || n.Ranks[0] == 0 && j.terms.Anchored:
		j.end(fault)
		j.engine.Lose(j.rank, fault) // every Comm holds this rank
	default:
		j.engine.Lose(n.Ranks[0], fault)
	}
}

// Name implements p2p.Job.
func (j *job) Name(rank int) string { return j.directory.name(rank) }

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
	// Calls that Leave cuts short must not give the others a worse reason than the loss.
	if j.control != nil && !j.left.Load() {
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
			explained.Peers = append(explained.Peers, j.directory.member(rank))
		}
	}
	return explained
}
