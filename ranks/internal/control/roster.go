package control

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strconv"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/messaging/stall"
)

// Member is what a rank says of itself when it joins.
type Member struct {
	Offer   link.Offer
	Process string // the same for ranks that share one
	CPUs    []int  `json:",omitempty"` // those it may run on; only the hub sees them
}

// Roster is the job, once every rank has joined.
type Roster struct {
	Job     uint64
	Members []Member
	PerCore map[string]int // ranks on each core, by host, rounded up
	Relayed bool           // some rank reaches the hub through the launcher
}

func (r *Roster) name(rank int) string { return stall.Name(rank, r.Members[rank].Offer.Host) }

func newRoster(members []*Member) *Roster {
	r := &Roster{Job: rand.Uint64() | 1, PerCore: make(map[string]int)}
	ranks, cpus := make(map[string]int), make(map[string]map[int]bool)
	for _, member := range members {
		m := *member
		host := m.Offer.Host
		ranks[host]++
		if cpus[host] == nil {
			cpus[host] = make(map[int]bool)
		}
		for _, cpu := range m.CPUs {
			cpus[host][cpu] = true
		}
		m.CPUs = nil
		r.Members = append(r.Members, m)
	}
	for host, n := range ranks {
		cores := max(len(cpus[host]), 1)
		r.PerCore[host] = (n + cores - 1) / cores
	}
	return r
}

// packedRoster is a Roster as it travels. Every rank gets one, so what the ranks
// of a host have in common is said once.
type packedRoster struct {
	Job     uint64
	PerCore map[string]int
	Relayed bool              `json:",omitempty"`
	Offers  []json.RawMessage // without their ports
	Members [][3]int          // its place in Offers, its port, and a number for its process
}

// MarshalJSON keeps of each Process only which others are the same.
func (r *Roster) MarshalJSON() ([]byte, error) {
	packed := packedRoster{Job: r.Job, PerCore: r.PerCore, Relayed: r.Relayed}
	offers, processes := make(map[string]int), make(map[string]int)
	for rank, m := range r.Members {
		port := m.Offer.Port
		m.Offer.Port = 0
		offer, err := json.Marshal(m.Offer)
		if err != nil {
			return nil, err
		}
		if _, known := offers[string(offer)]; !known {
			offers[string(offer)], packed.Offers = len(packed.Offers), append(packed.Offers, offer)
		}
		if _, known := processes[m.Process]; !known {
			processes[m.Process] = rank
		}
		packed.Members = append(packed.Members, [3]int{offers[string(offer)], int(port), processes[m.Process]})
	}
	return json.Marshal(packed)
}

// UnmarshalJSON undoes MarshalJSON.
func (r *Roster) UnmarshalJSON(data []byte) error {
	var packed packedRoster
	if err := json.Unmarshal(data, &packed); err != nil {
		return err
	}
	offers := make([]link.Offer, len(packed.Offers))
	for i, offer := range packed.Offers {
		if err := json.Unmarshal(offer, &offers[i]); err != nil {
			return err
		}
	}
	*r = Roster{Job: packed.Job, PerCore: packed.PerCore, Relayed: packed.Relayed, Members: make([]Member, len(packed.Members))}
	for rank, m := range packed.Members {
		if m[0] < 0 || m[0] >= len(offers) {
			return errors.New("a member of the roster has no offer")
		}
		r.Members[rank] = Member{Offer: offers[m[0]], Process: strconv.Itoa(m[2])}
		r.Members[rank].Offer.Port = uint16(m[1])
	}
	return nil
}
