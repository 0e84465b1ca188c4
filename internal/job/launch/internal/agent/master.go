package agent

import (
	"context"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/link/bind"
)

const (
	// probeTime is all that a firewall can add to a start.
	probeTime = 200 * time.Millisecond
	// runnerUpTime is how long after one address has answered the others may.
	runnerUpTime = 5 * time.Millisecond
)

// master is where torch's ranks find rank 0. Its host offers a port on each of its
// addresses. If there are several, the other hosts try them, and the launcher names the winner.
type master struct {
	rule     bind.Rule
	listener net.Listener     // on rank 0's host, it holds the port until the ranks start
	reached  []netip.AddrPort // by this host

	settled bool
	addr    netip.AddrPort // zero if no port was free
	device  string         // the interface on which the other ranks can reach this host, if that is known
	own     netip.Addr     // its address
}

// offer returns no address if no port is free, which stops only a program that needs one.
func (m *master) offer(oneHost bool) *protocol.Master {
	// The port is free while torch is imported, so it is not one that the system would give
	// to a connection meanwhile, nor one that another job would try first.
	first, last := m.rule.Range()
	if first == 0 {
		first, last = 20000, 29999
	}
	liked := make([]int, 8)
	for i := range liked {
		liked[i] = first + rand.N(last-first+1)
	}
	offer := new(protocol.Master)
	listener, addrs, err := m.rule.Advertise(context.Background(), oneHost, liked...)
	if err != nil {
		return offer
	}
	m.listener = listener
	for _, addr := range addrs {
		offer.Addrs = append(offer.Addrs, netip.MustParseAddrPort(addr))
	}
	slices.SortStableFunc(offer.Addrs, func(a, b netip.AddrPort) int { return a.Addr().BitLen() - b.Addr().BitLen() })
	return offer
}

// consider takes the launcher's word on where rank 0 may be.
func (m *master) consider(addrs []netip.AddrPort, plan *protocol.Plan, session *protocol.Session) {
	switch {
	case m.settled: // the winner can overtake the list on its way to rank 0's host
	case len(addrs) <= 1:
		m.settle(addrs)
	case plan.First != 0:
		if m.reached = probe(addrs); len(m.reached) == 0 {
			m.reached = onLink(addrs)
		}
		session.Send(protocol.Report{Master: &protocol.Master{Addrs: m.reached}})
	}
}

func (m *master) settle(winner []netip.AddrPort) {
	m.settled = true
	if m.listener != nil {
		m.listener.Close()
	}
	if len(winner) == 0 {
		return
	}
	m.addr = winner[0]
	if len(m.reached) > 0 && !slices.Contains(m.reached, m.addr) {
		m.addr = m.reached[0]
	}
	if m.addr.Addr().IsLoopback() {
		m.own, m.device = m.addr.Addr(), loopbackName
		return
	}
	m.own = sourceFor(m.addr)
	if chosen, _ := m.rule.Addrs(); len(chosen) == 1 { // as with --interface
		m.own = chosen[0]
	}
	for device, subnet := range subnets {
		if subnet.Addr() == m.own {
			m.device = device
		}
	}
}

// probe returns the addresses that accept a connection.
func probe(addrs []netip.AddrPort) []netip.AddrPort {
	ctx, cancel := context.WithTimeout(context.Background(), probeTime)
	defer cancel()
	answered := make([]bool, len(addrs))
	var dials sync.WaitGroup
	for i, addr := range addrs {
		dials.Go(func() {
			if conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr.String()); err == nil {
				conn.Close()
				answered[i] = true
				time.AfterFunc(runnerUpTime, cancel)
			}
		})
	}
	dials.Wait()
	var reached []netip.AddrPort
	for i, addr := range addrs {
		if answered[i] {
			reached = append(reached, addr)
		}
	}
	return reached
}

// onLink returns the addresses of neighbours, which is the best guess when none has answered in time.
func onLink(addrs []netip.AddrPort) []netip.AddrPort {
	var own []netip.Prefix
	for _, subnet := range subnets {
		own = append(own, subnet)
	}
	return slices.DeleteFunc(slices.Clone(addrs), func(addr netip.AddrPort) bool {
		// An address that both hosts have, such as Docker's, leads to this one.
		return !slices.ContainsFunc(own, func(p netip.Prefix) bool { return p.Contains(addr.Addr()) && p.Addr() != addr.Addr() })
	})
}

// sourceFor returns the address from which this host reaches another. It sends nothing.
func sourceFor(addr netip.AddrPort) netip.Addr {
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(addr))
	if err != nil {
		return netip.Addr{}
	}
	defer conn.Close()
	return conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()
}

// subnets yields each address of this host, with the name of its interface.
func subnets(yield func(string, netip.Prefix) bool) {
	interfaces, _ := net.Interfaces() // without them, torch chooses for itself
	for _, in := range interfaces {
		addrs, _ := in.Addrs()
		for _, addr := range addrs {
			if subnet, err := netip.ParsePrefix(addr.String()); err == nil && !yield(in.Name, subnet) {
				return
			}
		}
	}
}
