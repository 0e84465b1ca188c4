package roster

import (
	"encoding/json"
	"errors"
)

// packed is a Roster as it travels. Every rank gets one, so what the ranks of a
// host have in common is said once.
type packed struct {
	Terms
	Relayed bool              `json:",omitempty"`
	Hosts   []json.RawMessage // each a Member, without what follows
	Members [][3]int          // its place in Hosts, its port, and its process's ID
	Ranks   map[int]int       `json:",omitempty"` // by place in Members, where one does not follow the last
}

// MarshalJSON leaves out the tickets.
func (r *Roster) MarshalJSON() ([]byte, error) {
	p := packed{Terms: r.Terms, Relayed: r.Relayed, Ranks: make(map[int]int)}
	hosts := make(map[string]int)
	next := 0
	for i, m := range r.Members {
		shared := Member{Offer: m.Offer, Process: Process{Machine: m.Process.Machine}, Cores: m.Cores}
		shared.Offer.Port = 0
		host, err := json.Marshal(shared)
		if err != nil {
			return nil, err
		}
		if _, known := hosts[string(host)]; !known {
			hosts[string(host)], p.Hosts = len(p.Hosts), append(p.Hosts, host)
		}
		p.Members = append(p.Members, [3]int{hosts[string(host)], int(m.Offer.Port), m.Process.ID})
		if m.Rank != next {
			p.Ranks[i] = m.Rank
		}
		next = m.Rank + 1
	}
	return json.Marshal(p)
}

// UnmarshalJSON undoes MarshalJSON.
func (r *Roster) UnmarshalJSON(data []byte) error {
	var p packed
	if err := json.Unmarshal(data, &p); err != nil {
		return err
	}
	hosts := make([]Member, len(p.Hosts))
	for i, host := range p.Hosts {
		if err := json.Unmarshal(host, &hosts[i]); err != nil {
			return err
		}
	}
	*r = Roster{Terms: p.Terms, Relayed: p.Relayed, Members: make([]Member, len(p.Members))}
	next := 0
	for i, own := range p.Members {
		if own[0] < 0 || own[0] >= len(hosts) {
			return errors.New("a member of the roster has no offer")
		}
		m := hosts[own[0]]
		m.Rank, m.Offer.Port, m.Process.ID = max(next, p.Ranks[i]), uint16(own[1]), own[2]
		r.Members[i], next = m, m.Rank+1
	}
	return nil
}
