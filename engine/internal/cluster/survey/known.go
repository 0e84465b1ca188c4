package survey

import (
	"github.com/goclust/goclust/engine/internal/backend/cores"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/ranks"
)

// Known is what an earlier survey for the same model has measured. That is not measured
// again, since a trial would slow the steps under way, and be slowed by them.
type Known struct {
	Links  map[linkKey]plan.Link
	Speeds map[processor]speed
}

// A linkKey names a host's link to rank 0, or else that between its own ranks.
type linkKey struct {
	Host   string
	Uplink bool
}

func linkOf(c *ranks.Comm, rank int) linkKey {
	host := c.Member(rank).Host
	return linkKey{Host: host, Uplink: c.Member(anchor(c, rank)).Host != host}
}

// A processor is some cores or a GPU, which several ranks may divide.
type processor struct {
	Cores cores.Claim
	GPU   string
}

// speed is of one core, or of a whole GPU.
type speed struct{ Read, Multiply float64 }

func (r *Result) processorOf(rank int) processor {
	if uuid := r.GPUs[rank].UUID; uuid != "" {
		return processor{GPU: uuid}
	}
	return processor{Cores: r.claims[rank]}
}

// portion returns how many cores, or what part of a GPU, a rank has while all work.
func (r *Result) portion(rank int) float64 {
	sharers := 0.0
	for other := range r.claims {
		if r.processorOf(other) == r.processorOf(rank) {
			sharers++
		}
	}
	h := r.holdings[rank]
	switch fair := float64(h.CoreCount) / sharers; {
	case r.GPUs[rank].UUID != "":
		return 1 / sharers
	case h.Threads > 0:
		return min(fair, float64(h.Threads))
	default:
		return fair
	}
}

// recall fills in what a rank has not measured, if it is known.
func (r *Result) recall(c *ranks.Comm, known Known, rank int, m *measured) {
	if link, ok := known.Links[linkOf(c, rank)]; ok && rank > 0 {
		m.Link = link
	}
	if s, ok := known.Speeds[r.processorOf(rank)]; ok {
		m.Read, m.Multiply = s.Read*r.portion(rank), s.Multiply*r.portion(rank)
	}
}

// ofBusy returns what is known of the ranks that are busy with the model's steps.
func (r *Result) ofBusy(c *ranks.Comm, known Known) Known {
	kept := Known{Links: map[linkKey]plan.Link{}, Speeds: map[processor]speed{}}
	for rank, h := range r.holdings {
		if link, ok := known.Links[linkOf(c, rank)]; ok && h.Busy {
			kept.Links[linkOf(c, rank)] = link
		}
		if s, ok := known.Speeds[r.processorOf(rank)]; ok && h.Busy {
			kept.Speeds[r.processorOf(rank)] = s
		}
	}
	return kept
}

// remember keeps what is known of these ranks, and of no others.
func (r *Result) remember(c *ranks.Comm) {
	r.Known = Known{Links: map[linkKey]plan.Link{}, Speeds: map[processor]speed{}}
	for rank, n := range r.Nodes {
		if n.Link.Latency > 0 && rank > 0 {
			r.Known.Links[linkOf(c, rank)] = n.Link
		}
		if n.Read > 0 {
			r.Known.Speeds[r.processorOf(rank)] = speed{n.Read / r.portion(rank), n.Multiply / r.portion(rank)}
		}
	}
}
