// Package roster describes the processes of a job. It does no I/O.
package roster

import (
	"math/rand/v2"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/messaging/stall"
)

// Member is what a process says of itself when it joins, and the number that it gets.
type Member struct {
	Rank    int
	Offer   link.Offer
	Process Process
	CPUs    []int `json:",omitempty"` // those it may run on; only the hub sees them
	Cores   int   // that the ranks on its host may use, as far as was known when it came

	// Only a newcomer has these.
	Ticket  string `json:",omitempty"` // tells its Join from any other
	Relayed bool   `json:",omitempty"` // it reaches the hub through the launcher
}

// Process is the same for ranks that share one.
type Process struct {
	Machine string
	ID      int
}

// Name returns a name such as "rank 2 (node3)".
func (m *Member) Name() string { return stall.Name(m.Rank, m.Offer.Host) }

// Terms are what stays the same for as long as a job runs.
type Terms struct {
	Job      uint64
	Founders int  // the ranks that it began with. Newcomers have the numbers from here on.
	Anchored bool `json:",omitempty"`
	Loopback bool `json:",omitempty"` // all its ports are on loopback alone
	Traced   bool `json:",omitempty"`

	DeepBuffers bool `json:",omitempty"`
}

// Roster is the job as a process finds it on joining.
type Roster struct {
	Terms
	Members []Member // in the order of their numbers
	Relayed bool     // some rank reaches the hub through the launcher
}

// New returns the roster of a job that begins with these members.
func New(members []*Member) *Roster {
	r := &Roster{Terms: Terms{Job: rand.Uint64() | 1, Founders: len(members)}}
	r.Members = Number(members, 0)
	return r
}

// Number returns the members with numbers from first on, and their Cores counted.
func Number(members []*Member, first int) []Member {
	cpus := make(map[string]map[int]bool)
	for _, m := range members {
		host := m.Offer.Host
		if cpus[host] == nil {
			cpus[host] = make(map[int]bool)
		}
		for _, cpu := range m.CPUs {
			cpus[host][cpu] = true
		}
	}
	numbered := make([]Member, len(members))
	for i, m := range members {
		numbered[i] = *m
		numbered[i].Rank, numbered[i].CPUs, numbered[i].Cores = first+i, nil, len(cpus[m.Offer.Host])
	}
	return numbered
}

// PerCore returns how many of the members share each core, by host, rounded up.
func PerCore(members []*Member) map[string]int {
	ranks, cores := make(map[string]int), make(map[string]int)
	for _, m := range members {
		host := m.Offer.Host
		ranks[host]++
		cores[host] = max(cores[host], m.Cores, 1)
	}
	for host, n := range ranks {
		ranks[host] = (n + cores[host] - 1) / cores[host]
	}
	return ranks
}

// Pointers returns one to each of members.
func Pointers(members []Member) []*Member {
	pointers := make([]*Member, len(members))
	for i := range members {
		pointers[i] = &members[i]
	}
	return pointers
}

// Ranks returns the number of each of members.
func Ranks(members []*Member) []int {
	ranks := make([]int, len(members))
	for i, m := range members {
		ranks[i] = m.Rank
	}
	return ranks
}
