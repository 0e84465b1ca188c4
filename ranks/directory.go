package ranks

import (
	"fmt"
	"slices"
	"sync"
	"unique"

	"github.com/goclust/goclust/ranks/internal/roster"
)

// directory is what a rank knows of the others. Of one that is long gone it keeps
// only the name, for the errors of old Comms.
type directory struct {
	mu      sync.RWMutex
	hosts   []unique.Handle[string] // by rank; zero for those that went before this one came
	present roster.Set              // until their connections are freed
}

func (d *directory) add(members []roster.Member) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.present.Add(members)
	d.hosts = slices.Grow(d.hosts, len(members))
	for _, m := range members {
		if missing := m.Rank + 1 - len(d.hosts); missing > 0 {
			d.hosts = append(d.hosts, make([]unique.Handle[string], missing)...)
		}
		d.hosts[m.Rank] = unique.Make(m.Offer.Host)
	}
}

func (d *directory) remove(rank int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.present.Remove(rank)
}

func (d *directory) ranks() []int {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return roster.Ranks(d.present)
}

func (d *directory) member(rank int) Member {
	d.mu.RLock()
	defer d.mu.RUnlock()
	if rank >= len(d.hosts) || d.hosts[rank] == (unique.Handle[string]{}) {
		return Member{Rank: rank}
	}
	return Member{Rank: rank, Host: d.hosts[rank].Value()}
}

func (d *directory) name(rank int) string {
	if m := d.member(rank); m.Host != "" {
		return m.String()
	}
	return fmt.Sprint("rank ", rank)
}

func (d *directory) hasRDMA(rank int) bool {
	d.mu.RLock()
	defer d.mu.RUnlock()
	m := d.present.Find(rank)
	return m != nil && m.Offer.RDMA
}

// introduce lets this rank name newcomers, and have links with them.
func (j *job) introduce(newcomers []roster.Member) {
	j.directory.add(newcomers)
	for _, m := range newcomers {
		j.endpoint.Add(m.Rank, m.Offer)
	}
}

func (j *job) forget(rank int) {
	j.endpoint.Remove(rank)
	j.directory.remove(rank)
}

// forgetLost frees what is kept for the lost ranks that the job has gone on without.
func (j *job) forgetLost(whole *Comm) {
	for _, rank := range j.directory.ranks() {
		if _, isMember := slices.BinarySearch(whole.group.Members(), rank); !isMember && j.engine.Forget(rank) {
			j.forget(rank)
		}
	}
}
