package transport

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/goclust/goclust/internal/link"
)

// peerState is what an endpoint knows of one rank, and of its connection to it.
type peerState struct {
	rank  int
	offer *link.Offer

	joined  atomic.Bool
	link    atomic.Pointer[string] // nil until it is open
	refusal atomic.Pointer[string] // why it is not rdma, which was tried
}

func (p *peerState) name() string { return fmt.Sprintf("rank %d (%s)", p.rank, p.offer.Host) }

// search expects mu to be held.
func (e *endpoint) search(rank int) (int, bool) {
	return slices.BinarySearchFunc(e.peers, rank, func(p *peerState, rank int) int { return p.rank - rank })
}

// peer returns nil for a rank that is not in the job.
func (e *endpoint) peer(rank int) *peerState {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if i, found := e.search(rank); found {
		return e.peers[i]
	}
	return nil
}

// everyone returns the ranks of the job in order, this one among them.
func (e *endpoint) everyone() []*peerState {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return slices.Clone(e.peers)
}

// count returns how many of the other ranks pass a test.
func (e *endpoint) count(test func(*peerState) bool) (n int) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	for _, p := range e.peers {
		if p != e.self && test(p) {
			n++
		}
	}
	return n
}

func (e *endpoint) Add(peer int, offer link.Offer) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if i, found := e.search(peer); !found {
		e.peers = slices.Insert(e.peers, i, &peerState{rank: peer, offer: &offer})
		e.walled.Delete(offer.Host) // it may have come back without its firewall
	}
}

func (e *endpoint) Remove(peer int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if i, found := e.search(peer); found {
		e.peers = slices.Delete(e.peers, i, i+1)
	}
}

func (*endpoint) Compatible(a, b link.Offer, aName, bName string) error {
	switch reason := lacksRDMA(a, b, aName, bName); {
	case choose(a, b) != "":
		return nil
	case reason != "":
		return fmt.Errorf("GOCLUST_LINKS leaves %s and %s only rdma, but %s", aName, bName, reason)
	case slices.Contains(a.Links, "shm") && slices.Contains(b.Links, "shm"):
		return fmt.Errorf("%s and %s cannot share memory, which takes one Linux host, container and user; add tcp to GOCLUST_LINKS", aName, bName)
	}
	return fmt.Errorf("%s allows the links %v and %s only %v; give every rank the same GOCLUST_LINKS", aName, a.Links, bName, b.Links)
}

// inOrder returns this rank and another, the lower first, so that both word a matter alike.
func (e *endpoint) inOrder(p *peerState) (lower, higher *peerState) {
	if p.rank < e.self.rank {
		return p, e.self
	}
	return e.self, p
}
