package launch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/job/launchrpc"
	"github.com/goclust/goclust/internal/link/bind"
)

// Caller is this process as rank 0 of a job whose other ranks it has launched.
type Caller struct {
	Size     int
	Host     string
	Addr     string       // as in [jobenv.Addr]
	Listener net.Listener // open there, for this rank to take over
	Launcher launchrpc.Client

	started chan struct{}
	left    chan protocol.Exit
	leave   sync.Once
	cancel  context.CancelCauseFunc
	done    chan struct{}
	err     error
}

// CallerShares fills every slot, with this machine first. If it is not among
// the hosts, it has one rank besides theirs.
func CallerShares(list hostfile.List) ([]hostfile.Share, error) {
	if i := slices.IndexFunc(list.Excluded, localNames()); i >= 0 {
		return nil, fmt.Errorf("%s has slots=0, but this process runs there and would be rank 0; "+
			"start it on another host, or with goclust launch", list.Excluded[i].Name)
	}
	hosts := list.Hosts
	own := hostfile.Host{Name: "localhost", Slots: 1}
	if i := slices.IndexFunc(hosts, localNames()); i >= 0 {
		own, hosts = hosts[i], slices.Delete(slices.Clone(hosts), i, i+1)
	} else if name, err := os.Hostname(); err == nil && !slices.ContainsFunc(hosts, func(h hostfile.Host) bool { return h.Name == name }) {
		own.Name = name
	}
	hosts = append([]hostfile.Host{own}, hosts...)
	return hostfile.Place(hosts, hostfile.Slots(hosts), false)
}

// Lead starts this same program, with the same arguments, as every rank of shares
// but 0. Their output goes to this process's. ctx bounds only the start, after
// which the caller must call Finish.
func Lead(ctx context.Context, shares []hostfile.Share, settings jobenv.Settings) (*Caller, error) {
	rule, err := bind.Parse(settings.Interface, settings.Ports)
	if err != nil {
		return nil, err
	}
	r, err := newRun(Job{
		Shares: shares, Programs: []Program{{Args: os.Args}}, Env: settings.Environ(), LostAfter: settings.LostAfter,
		Stdout: os.Stdout, Stderr: os.Stderr,
	})
	if err != nil {
		return nil, err
	}
	listener, addrs, err := rule.Advertise(ctx, r.plan.OneHost)
	if err != nil {
		return nil, err
	}
	c := &Caller{
		Size: r.plan.Size, Host: shares[0].Host.Name, Addr: strings.Join(addrs, ","), Listener: listener,
		started: make(chan struct{}), left: make(chan protocol.Exit, 1), done: make(chan struct{}),
	}
	r.caller, r.plan.Caller = c, true

	runCtx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	c.cancel = cancel
	defer context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })()
	go func() {
		defer close(c.done)
		defer cancel(nil)
		c.err = r.run(runCtx)
	}()
	select {
	case <-c.started:
	case <-c.done:
	}
	select {
	case <-c.started: // even if it has failed since, which Finish tells
		c.Launcher = launchrpc.Client{Socket: r.hosts[0].socket, Secret: r.plan.Secret}
		return c, nil
	default:
		listener.Close()
		return nil, c.err
	}
}

// Finish waits for the other ranks to exit, and returns what [Run] would. It ends
// them if ctx ends, or after their grace if this rank failed. That failure is the
// caller's own to report.
func (c *Caller) Finish(ctx context.Context, failed bool) error {
	c.leave.Do(func() {
		var exit protocol.Exit
		if failed {
			exit.Status = jobenv.ExitPeerFailed
		}
		c.left <- exit
	})
	defer context.AfterFunc(ctx, func() { c.cancel(context.Cause(ctx)) })()
	<-c.done
	if blamed, ok := errors.AsType[*RankError](c.err); ok && blamed.Rank == 0 && failed {
		return nil
	}
	return c.err
}
