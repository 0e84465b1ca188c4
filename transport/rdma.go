package transport

import (
	"errors"
	"fmt"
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

func (e *endpoint) name(rank int) string {
	return fmt.Sprintf("rank %d (%s)", rank, e.job.Offers[rank].Host)
}

// lacksRDMA names a rank of the pair that would use RDMA but cannot, with the reason.
func (e *endpoint) lacksRDMA(peer int) string {
	pair := []int{min(e.job.Rank, peer), max(e.job.Rank, peer)}
	for _, rank := range pair {
		if !slices.Contains(e.job.Offers[rank].Links, "rdma") {
			return ""
		}
	}
	for _, rank := range pair {
		if reason := e.job.Offers[rank].NoRDMA; reason != "" {
			return fmt.Sprint(e.name(rank), ": ", reason)
		}
	}
	for i, rank := range pair {
		if !e.job.Offers[rank].RDMA && e.job.Offers[pair[1-i]].RDMA {
			return fmt.Sprintf(`%s: it has no RDMA device, or its program no rdma link; run "goclust doctor" there`, e.name(rank))
		}
	}
	return ""
}

func (e *endpoint) Fallback(peer int) string {
	if reason := e.peers[peer].refusal.Load(); reason != nil {
		return *reason
	}
	if name := e.Link(peer); name == "shm" || name == "rdma" {
		return ""
	}
	return e.lacksRDMA(peer)
}

// openRDMA returns no Conn and no error if the pair must try another link, for
// which conn is then free.
func (e *endpoint) openRDMA(peer int, conn net.Conn) (_ link.Conn, err error) {
	ours, theirs := e.offer(), e.job.Offers[peer]
	pair := rdmalink.Pair{Name: e.name(e.job.Rank), Lower: e.job.Rank < peer, Patience: e.lostAfter()}
	for rank, other := range e.job.Offers {
		if rank < e.job.Rank && other.Host == ours.Host {
			pair.LocalRank++
		}
		if rank != e.job.Rank && choose(ours, other) == "rdma" {
			pair.Peers++
		}
	}
	encrypt := encrypts(ours, theirs, "rdma")
	var agreed ciphers
	if encrypt {
		if agreed, err = e.agreeCiphers(peer, conn); err != nil {
			return nil, err
		}
	}
	card, err := e.adapter.Connect(e.ctx, conn.(*net.TCPConn), pair)
	if refusal, ok := errors.AsType[*rdmalink.Refusal](err); ok {
		e.peers[peer].refusal.Store(&refusal.Reason)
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
	offers := e.job.Offers
	first := slices.IndexFunc(offers, func(o link.Offer) bool { return o.RDMA })
	return first >= 0 && slices.ContainsFunc(offers[first+1:], func(other link.Offer) bool {
		one := offers[first]
		return choose(one, other) == "rdma" && encrypts(one, other, "rdma") && !one.Encrypt && !other.Encrypt
	})
}
