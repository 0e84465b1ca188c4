package transport

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/link/bind"
	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/internal/link/memfd"
	"github.com/goclust/goclust/internal/link/rdmalink"
)

func init() {
	link.NewEndpoint = func(config any) (link.Endpoint, error) { return newEndpoint(config.(Config)) }
}

// endpoint is a link.Endpoint.
type endpoint struct {
	cfg      Config
	rule     bind.Rule
	listener net.Listener
	adapter  rdmalink.Adapter // nil without RDMA
	ringSize func(neighbours int) int

	job       link.Job
	identity  handshake.Identity
	tlsConfig func() (*tls.Config, error)
	deliver   func(peer int, conn link.Conn, err error)
	self      *peerState
	walled    sync.Map // the hosts that need the relay

	mu    sync.RWMutex
	peers []*peerState // in the order of their ranks

	ctx    context.Context // ends with Close
	cancel context.CancelFunc
	wg     sync.WaitGroup
}

func newEndpoint(cfg Config) (link.Endpoint, error) {
	cfg, err := cfg.resolved()
	if err != nil {
		return nil, err
	}
	e := &endpoint{cfg: cfg, ringSize: ringSize}
	if e.rule, err = bind.Parse(cfg.Interface, cfg.Ports); err != nil {
		return nil, err
	}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	return e, nil
}

func (e *endpoint) Listen(ctx context.Context, host string, loopbackOnly bool, reserved ...int) (link.Offer, error) {
	offer := link.Offer{Host: host, Links: e.cfg.Links, Plaintext: e.cfg.Plaintext, Encrypt: e.cfg.Encrypt, Compress: e.cfg.Compress, NoAES: !hasAES}
	if slices.Contains(offer.Links, "shm") {
		offer.Memory = memfd.Domain()
	}
	e.offerRDMA(&offer)
	var err error
	if e.listener, err = e.rule.Listen(ctx, loopbackOnly, reserved...); err != nil {
		return link.Offer{}, fmt.Errorf("opening a port on %s for the other ranks: %w", host, err)
	}
	at := e.listener.Addr().(*net.TCPAddr).AddrPort()
	offer.Port, offer.Bound = at.Port(), !at.Addr().IsUnspecified()
	if offer.Bound {
		offer.Addrs = []netip.Addr{at.Addr().Unmap()}
	} else {
		offer.Addrs, err = e.rule.Addrs()
	}
	return offer, err
}

func (e *endpoint) Serve(job link.Job, deliver func(peer int, conn link.Conn, err error)) error {
	e.job, e.deliver = job, deliver
	e.peers = make([]*peerState, len(job.Offers))
	peers := make([]peerState, len(job.Offers))
	for i := range peers {
		p := &peers[i]
		p.rank, p.offer = i, job.Offers[i]
		if job.Ranks != nil {
			p.rank = job.Ranks[i]
		}
		e.peers[i] = p
	}
	e.job.Offers, e.job.Ranks = nil, nil // they would go out of date
	e.self = e.peer(job.Rank)
	for i := range peers {
		if p := &peers[i]; p != e.self && choose(e.offer(), *p.offer) == "" {
			lower, higher := e.inOrder(p)
			return e.Compatible(*lower.offer, *higher.offer, lower.name(), higher.name())
		}
	}
	e.identity = handshake.Identity{Secret: job.Secret, Job: job.ID, Rank: job.Rank}
	e.tlsConfig = sync.OnceValues(func() (*tls.Config, error) { return handshake.TLS(job.Secret) })
	e.wg.Go(func() { handshake.Serve(e.listener, e.admit) })
	return nil
}

func (e *endpoint) offer() link.Offer { return *e.self.offer }

func (e *endpoint) Link(peer int) string {
	p := e.peer(peer)
	if p == nil {
		return ""
	}
	if name := p.link.Load(); name != nil {
		return *name
	}
	return choose(e.offer(), *p.offer)
}

func (e *endpoint) Close() error {
	e.cancel()
	var err error
	if e.listener != nil {
		err = e.listener.Close()
	}
	e.wg.Wait()
	return err
}
