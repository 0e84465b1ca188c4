package launch

import (
	"net/netip"
	"slices"
	"sync"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/launch/internal/pmi"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
)

// guests is what a launcher keeps for the programs that it runs. For those that are not
// goclust it joins the barriers of PMI, and chooses torch's MASTER_ADDR.
type guests struct {
	paths []string // of each program here, or "" if it is not here

	mu      sync.Mutex
	ready   []*host
	hub     pmi.Hub
	offered []netip.AddrPort // by rank 0's host
	votes   map[netip.AddrPort]int
	voters  int
}

// planGuests describes the job as PMI and torchrun's variables do.
func (l *launcher) planGuests() {
	counts := make([]int, len(l.job.Shares))
	for i, share := range l.job.Shares {
		counts[i] = share.Count
	}
	l.plan.Hosts, l.plan.Mapping = len(counts), pmi.Mapping(counts)
	l.guests.hub.Hosts = len(counts)
}

// hostIndex returns the place among the job's shares of the one that holds a rank.
func (l *launcher) hostIndex(rank int) int {
	i, found := slices.BinarySearchFunc(l.job.Shares, rank, func(s hostfile.Share, rank int) int { return s.First - rank })
	if !found {
		i--
	}
	return i
}

// serveGuests sees each report of a host whose plan serves guests. It returns a
// failure that the report has brought to light, if there is one.
func (l *launcher) serveGuests(from *host, report protocol.Report) *event {
	g := &l.guests
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case report.Ready:
		g.ready = append(g.ready, from)
		if report.Master != nil {
			g.offered = report.Master.Addrs
		}
		if len(g.ready) == g.hub.Hosts {
			l.tellHosts(protocol.Order{Master: &protocol.Master{Addrs: g.offered}})
		}
	case report.Master != nil:
		if winner, over := g.vote(report.Master.Addrs); over {
			l.tellHosts(protocol.Order{Master: &protocol.Master{Addrs: []netip.AddrPort{winner}}})
		}
	case report.PMI != nil:
		if order := g.hub.Report(*report.PMI); order != nil {
			l.tellHosts(protocol.Order{PMI: order})
		}
	case report.Exit != nil && report.Exit.Status == 0:
		g.hub.Exit(report.Exit.Rank, report.Exit.Rounds)
	}
	rank, reason := g.hub.Fault()
	if reason == "" {
		return nil
	}
	first := l.job.Shares[l.hostIndex(rank)].First
	i := slices.IndexFunc(g.ready, func(h *host) bool { return h.share.First == first })
	return &event{host: g.ready[i], report: protocol.Report{Exit: &protocol.Exit{Rank: rank, Status: 1, Reason: reason}}}
}

// vote counts the addresses that a host has reached. Once all but rank 0's have
// voted, the winner is the first of those that most of them reached.
func (g *guests) vote(reached []netip.AddrPort) (winner netip.AddrPort, over bool) {
	if g.votes == nil {
		g.votes = make(map[netip.AddrPort]int)
	}
	for _, addr := range reached {
		g.votes[addr]++
	}
	g.voters++
	if g.voters < g.hub.Hosts-1 {
		return winner, false
	}
	return slices.MaxFunc(g.offered, func(a, b netip.AddrPort) int { return g.votes[a] - g.votes[b] }), true
}

// tellHosts does not wait, so that a host whose connection is stuck holds up no other.
func (l *launcher) tellHosts(order protocol.Order) {
	for _, h := range l.guests.ready {
		l.tasks.Go(func() { h.session.Send(order) })
	}
}
