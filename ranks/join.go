package ranks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/link/bind"
	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/internal/messaging/stall"
	"github.com/goclust/goclust/internal/messaging/trace"
	"github.com/goclust/goclust/internal/sys/awake"
	"github.com/goclust/goclust/internal/sys/machine"
	"github.com/goclust/goclust/ranks/internal/control"
	"github.com/goclust/goclust/ranks/internal/rendezvous"
	"github.com/goclust/goclust/ranks/internal/roster"
)

const joinTimeout = 2 * time.Minute

// Join waits for all the processes of a job to meet, and returns the Comm that
// holds them. What cfg leaves out, if it is not nil altogether, comes from the
// environment. With no rank, size or hosts in either, the process is a job of
// one, and opens no socket unless it is Growable.
//
// Join gives up when ctx ends or, if it has no deadline, after it has waited two
// minutes for the other ranks. The job outlives ctx, and lasts until [Comm.Close].
//
// For a Newcomer, Join returns the Comm that [Comm.Grow] gives the job's ranks.
// The two minutes then cover only finding the job: after that it waits for as
// long as the job runs, and fails with [ErrRankLost] if that ends first.
func Join(ctx context.Context, cfg *Config) (*Comm, error) {
	var c *Comm
	resolved, place, err := cmp.Or(cfg, new(Config)).resolved()
	resolved.joinCaller = trace.CallerOf(ctx)
	switch {
	case err != nil:
	case resolved.Newcomer:
		c, err = joinLate(ctx, resolved, originOf(place))
	case resolved.Hosts != "":
		c, err = lead(ctx, resolved, originOf(place))
	default:
		c, err = join(ctx, resolved, originOf(place))
	}
	if lost, ok := errors.AsType[*control.LostError](err); ok {
		err = &p2p.Fault{Kind: ErrRankLost, Text: lost.Text}
	} else if errors.Is(err, rendezvous.ErrRankZero) {
		err = &p2p.Fault{Kind: ErrRankLost, Text: err.Error()}
	}
	if err != nil {
		return nil, &OpError{Op: "Join", Err: err}
	}
	return c, nil
}

func join(ctx context.Context, cfg Config, from origin) (*Comm, error) {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = awake.WithTimeout(ctx, joinTimeout)
		defer cancel()
	}
	endpoint, err := link.NewEndpoint(cfg.Transport)
	if err != nil {
		return nil, err
	}
	overrides := override.From(ctx)
	if overrides.Host != nil {
		from.host = overrides.Host(cfg.Rank)
	}

	j := &job{rank: cfg.Rank, endpoint: endpoint, origin: from}
	j.stopPulse = from.pulse(ctx, &j.tasks)
	found := roster.Roster{Terms: roster.Terms{Founders: 1}, Members: []roster.Member{{Offer: link.Offer{Host: from.host}}}}
	if cfg.Size > 1 || cfg.Growable {
		meeting, err := arrange(ctx, cfg, from)
		if err == nil {
			defer meeting.Withdraw()
			cfg.Addr, cfg.Secret = strings.Join(meeting.Addrs, ","), meeting.Secret
			j.control, err = j.meet(ctx, cfg, meeting)
			j.traceHangUp(ctx, err)
		}
		if err != nil {
			j.stopPulse()
			j.tasks.Wait()
			endpoint.Close()
			return nil, err
		}
		found = j.control.Roster
	}
	return j.start(cfg, found, 0, overrides)
}

// arrange learns where rank 0 listens, and the job's secret.
func arrange(ctx context.Context, cfg Config, from origin) (rendezvous.Meeting, error) {
	rule, err := bind.Parse(cfg.Transport.Interface, cfg.Transport.Ports)
	if err != nil {
		return rendezvous.Meeting{}, err
	}
	listener := override.From(ctx).Listener
	if from.caller != nil {
		listener = from.caller.Listener
	}
	if cfg.StallAfter > 0 && from.place.LocalRank == 0 {
		defer time.AfterFunc(cfg.StallAfter, func() {
			cfg.Logger.WarnContext(ctx, fmt.Sprintf("%s has waited %v to meet the other ranks under %s; check that they all started, "+
				"with one secret, and can reach rank 0, or give its host:port in %s",
				stall.Name(cfg.Rank, from.host), cfg.StallAfter, from.place.Launcher, jobenv.Addr))
		}).Stop()
	}
	return rendezvous.Arrange(ctx, rendezvous.Config{
		Place: from.place, Addrs: cfg.addrs(), Secret: cfg.Secret, SecretFile: cfg.SecretFile, Rule: rule, Listener: listener,
	})
}

// meet is the rendezvous.
func (j *job) meet(ctx context.Context, cfg Config, meeting rendezvous.Meeting) (*control.Client, error) {
	listener := meeting.Listener
	self, err := j.listen(ctx, meeting.OneHost, meeting)
	if err != nil {
		if listener != nil {
			listener.Close()
		}
		return nil, err
	}
	config := j.controlConfig(cfg)
	config.Self, config.Loopback, config.WatchEnds = self, meeting.OneHost, j.watchEnds
	place := j.origin.place
	config.BesideHub = place.OneHost || place.LocalRank == cfg.Rank // as all lower ranks are then here too
	if launcher := j.origin.launcher; launcher != nil {
		config.Detour = func(ctx context.Context) (net.Conn, error) { return launcher.Dial(ctx, 0, config.Addrs[0]) }
	}
	return control.Join(ctx, config, listener)
}

// listen opens this rank's port, and returns what the others need to know of it.
func (j *job) listen(ctx context.Context, loopback bool, meeting rendezvous.Meeting) (roster.Member, error) {
	offer, err := j.endpoint.Listen(ctx, j.origin.host, loopback, meeting.Ports()...)
	hostname, _ := os.Hostname()
	return roster.Member{Offer: offer, Process: roster.Process{Machine: hostname, ID: os.Getpid()}, CPUs: machine.CPUs()}, err
}

func (j *job) controlConfig(cfg Config) control.Config {
	addrs, dial := j.origin.routes(cfg.addrs(), cfg.LostAfter)
	return control.Config{
		Rank: cfg.Rank, Size: cfg.Size, Secret: cfg.Secret, Addrs: addrs, Dial: dial,
		Anchored: cfg.Anchored, Traced: cfg.Trace != "", DeepBuffers: cfg.DeepBuffers, Compatible: j.endpoint.Compatible,
		LostAfter: cfg.LostAfter, StallAfter: cfg.StallAfter, StallTimeout: cfg.StallTimeout, Logger: cfg.Logger,
	}
}
