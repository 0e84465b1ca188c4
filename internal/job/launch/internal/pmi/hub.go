package pmi

import (
	"cmp"
	"fmt"
)

// Hub joins the barriers of a job's Servers, and sees when one can never end. A barrier
// costs it at most two Reports from each host, and one Order to each. It is not safe
// for concurrent use.
type Hub struct {
	Hosts int

	arrived int
	pairs   []Pair

	furthest  progress  // the first rank to begin the last round
	leaver    *progress // of the ranks that have exited, the first with the fewest rounds
	inBarrier *int      // the first rank in the barrier that is open
	faulted   bool
}

type progress struct{ rank, rounds int }

// Order goes from the Hub to every Server's host.
type Order struct {
	// Begun comes once, when the first rank calls init. Any that has not is late from then on.
	Begun   bool
	Release bool
	Pairs   []Pair // for [Server.Release]
}

// Report takes a host's report, and returns what follows from it for all hosts, or nil.
func (h *Hub) Report(r Report) (order *Order) {
	if r.Round > 0 {
		if h.furthest.rounds == 0 {
			order = &Order{Begun: true}
		}
		if r.Round > h.furthest.rounds {
			h.furthest = progress{r.Rank, r.Round}
		}
		return order
	}
	h.inBarrier = cmp.Or(h.inBarrier, &r.Rank)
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

// Exit notes that a rank has exited with status 0, having begun so many rounds.
func (h *Hub) Exit(rank, rounds int) {
	if h.leaver == nil || rounds < h.leaver.rounds {
		h.leaver = &progress{rank, rounds}
	}
}

// Fault returns a rank that others wait for in vain, and a reason that reads on from its
// name. The reason is "" if there is no such rank, or one has been returned before.
// Any rank past init is taken to wait: on one host, MPICH does so in shared memory, unseen.
func (h *Hub) Fault() (rank int, reason string) {
	switch {
	case h.faulted || h.leaver == nil:
		return 0, ""
	case h.leaver.rounds == 0 && h.furthest.rounds > 0:
		reason = fmt.Sprintf("exited without calling MPI_Init, in which rank %d waits for it; every rank of the job must call it", h.furthest.rank)
	case h.leaver.rounds < h.furthest.rounds:
		reason = fmt.Sprintf("has exited, and rank %d waits for it in a further MPI program; every rank must run as many", h.furthest.rank)
	case h.inBarrier != nil:
		reason = fmt.Sprintf("has exited, and rank %d waits for it in a barrier of PMI; every rank must enter each", *h.inBarrier)
	default:
		return 0, ""
	}
	h.faulted = true
	return h.leaver.rank, reason
}
