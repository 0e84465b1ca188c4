package pmi

import "fmt"

// Hub joins the barriers of a job's Servers, and sees when one can never end. A barrier
// costs it at most two Reports from each host, and one Order to each. It is not safe
// for concurrent use.
type Hub struct {
	Hosts int

	arrived int
	pairs   []Pair

	waiter    *int // the first rank to wait for others
	inBarrier *int // the first in the barrier that is open
	exited    *int // the first to exit
	absent    *int // the first to exit without init
	faulted   bool
}

// Order goes from the Hub to every Server's host.
type Order struct {
	// Awaited comes once, when a rank first waits for the others. Any that has not called init is late from then on.
	Awaited bool
	Release bool
	Pairs   []Pair // for [Server.Release]
}

// Report takes a host's report, and returns what follows from it for all hosts, or nil.
func (h *Hub) Report(r Report) (order *Order) {
	if r.Barrier && h.inBarrier == nil {
		h.inBarrier = &r.Rank
	}
	if h.waiter == nil {
		h.waiter, order = &r.Rank, &Order{Awaited: true}
	}
	if r.Arrived {
		h.arrived++
		h.pairs = append(h.pairs, r.Pairs...)
	}
	if h.arrived == h.Hosts {
		order = &Order{Release: true, Pairs: h.pairs}
		h.arrived, h.pairs, h.inBarrier = 0, nil, nil
	}
	return order
}

// Exit notes that a rank has exited with status 0, and whether it had called init.
func (h *Hub) Exit(rank int, began bool) {
	if h.exited == nil {
		h.exited = &rank
	}
	if h.absent == nil && !began {
		h.absent = &rank
	}
}

// Fault returns a rank that others wait for in vain, and a reason that reads on from its
// name. The reason is "" if there is no such rank, or one has been returned before.
func (h *Hub) Fault() (rank int, reason string) {
	switch {
	case h.faulted:
	case h.absent != nil && h.waiter != nil:
		h.faulted = true
		return *h.absent, fmt.Sprintf("exited without calling MPI_Init, in which rank %d waits for it; every rank of the job must call it", *h.waiter)
	case h.exited != nil && h.inBarrier != nil:
		h.faulted = true
		return *h.exited, fmt.Sprintf("has exited, and rank %d waits for it in a PMI barrier; every rank must run the same number of MPI programs", *h.inBarrier)
	}
	return 0, ""
}
