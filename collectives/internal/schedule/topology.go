package schedule

import (
	"math/bits"
	"slices"
)

// Facts are what every rank knows alike, and so may choose an algorithm by.
type Facts struct {
	Hosts        []string // by rank
	Crowded      bool     // all share one host's cores, so total work counts for more than rounds
	SharedMemory bool     // ranks on one host talk through memory
}

// Topology is Facts, arranged for planning.
type Topology struct {
	size                  int
	crowded, sharedMemory bool

	hosts       [][]int    // the ranks of each
	positions   []position // by rank
	byHost      []int      // all ranks, host after host
	firsts      []int      // each host's first rank, and then size
	lanes       [][]int    // if all hosts hold as many ranks: their first ones, their second ones, and so on
	consecutive bool       // each host holds consecutive ranks
}

// position is a rank's index in hosts, in its host, and in byHost.
type position struct{ host, local, ring int }

// NewTopology arranges facts.
func NewTopology(facts Facts) *Topology {
	t := &Topology{size: len(facts.Hosts), crowded: facts.Crowded, sharedMemory: facts.SharedMemory}
	index := make(map[string]int)
	for rank, name := range facts.Hosts {
		host, known := index[name]
		if !known {
			host, index[name] = len(t.hosts), len(t.hosts)
			t.hosts, t.firsts = append(t.hosts, nil), append(t.firsts, rank)
		}
		t.positions = append(t.positions, position{host: host, local: len(t.hosts[host])})
		t.hosts[host] = append(t.hosts[host], rank)
	}
	t.firsts, t.byHost = append(t.firsts, t.size), slices.Concat(t.hosts...)
	t.consecutive = slices.IsSorted(t.byHost)
	for i, rank := range t.byHost {
		t.positions[rank].ring = i
	}
	if each := len(t.hosts[0]); !slices.ContainsFunc(t.hosts, func(ranks []int) bool { return len(ranks) != each }) {
		t.lanes = make([][]int, each)
		for i, rank := range t.byHost {
			t.lanes[i%each] = append(t.lanes[i%each], rank)
		}
	}
	return t
}

// twoLevels reports whether some pairs of ranks share a host and others do not.
func (t *Topology) twoLevels() bool { return len(t.hosts) > 1 && len(t.hosts) < t.size }

// team is the ranks that run an algorithm, seen from one of them.
type team struct {
	ranks []int // nil for all, in order
	size  int
	own   int // this rank's index
}

// rank returns the rank that has an index.
func (t team) rank(index int) int {
	if t.ranks == nil {
		return index
	}
	return t.ranks[index]
}

// around returns the index that lies steps further round the ring, up to one
// lap either way.
func (t team) around(steps int) int {
	switch index := t.own + steps; {
	case index < 0:
		return index + t.size
	case index >= t.size:
		return index - t.size
	default:
		return index
	}
}

// next returns the rank that lies steps further round the ring.
func (t team) next(steps int) int { return t.rank(t.around(steps)) }

func (p *Plan) everyone() team { return team{size: p.size, own: p.rank} }

// ring is everyone, in an order that enters and leaves each host once.
func (p *Plan) ring() team { return team{p.byHost, p.size, p.positions[p.rank].ring} }

// neighbours is the ranks on this host.
func (p *Plan) neighbours() team {
	position := p.positions[p.rank]
	return team{p.hosts[position.host], len(p.hosts[position.host]), position.local}
}

// leaders is the first rank of each host. This rank must be one.
func (p *Plan) leaders() team { return team{p.firsts, len(p.hosts), p.positions[p.rank].host} }

// lane is the ranks that have this one's place on their hosts.
func (p *Plan) lane() team {
	position := p.positions[p.rank]
	return team{p.lanes[position.local], len(p.hosts), position.host}
}

// log2 rounds up.
func log2(n int) int { return bits.Len(uint(n - 1)) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
