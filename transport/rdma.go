package transport

import (
	"errors"
	"net"
	"slices"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/link/rdmalink"
)

// offerRDMA looks for ports, if the Config allows the link.
func (e *endpoint) offerRDMA(offer *link.Offer) {
	if !slices.Contains(offer.Links, "rdma") {
		return
	}
	choice, err := rdmalink.ParseChoice(e.cfg.RDMA)
	if err == nil {
		e.adapter, err = rdmalink.Installed.Find(choice)
	}
	offer.RDMA = err == nil
	if err != nil {
		// Most hosts have no device, and a roster need not say so for each rank.
		if !errors.Is(err, rdmalink.ErrNoDevice) || !allowsStreams(offer.Links) {
			offer.NoRDMA = err.Error()
		}
	}
}

func allowsStreams(links []string) bool {
	return slices.Contains(links, "tcp") || slices.Contains(links, "mux")
}

// lacksRDMA names one of a pair that would use RDMA but cannot, with the reason.
func lacksRDMA(a, b link.Offer, aName, bName string) string {
	const noDevice = `: it has no RDMA device, or its program no rdma link; run "goclust doctor" there`
	switch {
	case !slices.Contains(a.Links, "rdma") || !slices.Contains(b.Links, "rdma"):
		return ""
	case a.NoRDMA != "":
		return aName + ": " + a.NoRDMA
	case b.NoRDMA != "":
		return bName + ": " + b.NoRDMA
	case !a.RDMA && b.RDMA:
		return aName + noDevice
	case a.RDMA && !b.RDMA:
		return bName + noDevice
	}
	return ""
}

func (e *endpoint) Fallback(peer int) string {
	p := e.peer(peer)
	if p == nil {
		return ""
	}
	if reason := p.refusal.Load(); reason != nil {
		return *reason
	}
	if name := e.Link(peer); name == "shm" || name == "rdma" {
		return ""
	}
	lower, higher := e.inOrder(p)
	return lacksRDMA(*lower.offer, *higher.offer, lower.name(), higher.name())
}

// openRDMA returns no Conn and no error if the pair must try another link, for
// which conn is then free.
func (e *endpoint) openRDMA(p *peerState, conn net.Conn) (_ link.Conn, err error) {
	ours, theirs := e.offer(), *p.offer
	pair := rdmalink.Pair{
		Name: e.self.name(), Lower: e.job.Rank < p.rank, Patience: e.lostAfter(),
		LocalRank: e.count(func(other *peerState) bool { return other.rank < e.job.Rank && other.offer.Host == ours.Host }),
		Peers:     e.count(func(other *peerState) bool { return choose(ours, *other.offer) == "rdma" }),
	}
	encrypt := encrypts(ours, theirs, "rdma")
	var agreed ciphers
	if encrypt {
		if agreed, err = e.agreeCiphers(p, conn); err != nil {
			return nil, err
		}
	}
	card, err := e.adapter.Connect(e.ctx, conn.(*net.TCPConn), pair)
	if refusal, ok := errors.AsType[*rdmalink.Refusal](err); ok {
		p.refusal.Store(&refusal.Reason)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if encrypt {
		return sealedRDMA{newSealedConn(card, agreed), card}, nil
	}
	return card, nil
}

// sealedRDMA hides the methods by which a card would reach the callers' memory.
type sealedRDMA struct {
	*sealedConn
	card rdmalink.Link
}

// Ready is Watch for a caller that will not sleep.
func (c sealedRDMA) Ready(write bool) bool { return c.buffered() || c.card.Ready(write) }

func (e *endpoint) EncryptsRDMA() bool {
	// The ranks of a job seldom differ in their settings, so one is set against the rest.
	all := e.everyone()
	first := slices.IndexFunc(all, func(p *peerState) bool { return p.offer.RDMA })
	return first >= 0 && slices.ContainsFunc(all[first+1:], func(p *peerState) bool {
		one, other := *all[first].offer, *p.offer
		return choose(one, other) == "rdma" && encrypts(one, other, "rdma") && !one.Encrypt && !other.Encrypt
	})
}
