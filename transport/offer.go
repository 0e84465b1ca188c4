package transport

import (
	"net/netip"
	"slices"

	"github.com/goclust/goclust/internal/link"
)

var loopbackAddr = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// choose returns the link that two ranks expect to use, or "" if they have none
// in common. Every rank comes to the same answer, so an algorithm may depend on
// it. The pair takes a slower link if a security policy refuses shared memory, an
// RDMA path is dead, or a firewall leaves only the relay.
func choose(a, b link.Offer) string {
	for _, name := range links {
		if allow(a, b, name) {
			return name
		}
	}
	return ""
}

// common returns all the links that two ranks may try, the fastest first.
func common(a, b link.Offer) []string {
	return slices.DeleteFunc(slices.Clone(links), func(name string) bool { return !allow(a, b, name) })
}

func allow(a, b link.Offer, name string) bool {
	return slices.Contains(a.Links, name) && slices.Contains(b.Links, name) &&
		(name != "shm" || sharesMemory(a, b)) && (name != "rdma" || a.RDMA && b.RDMA)
}

func sharesMemory(a, b link.Offer) bool {
	return a.Memory != "" && a.Memory == b.Memory && a.Host == b.Host
}

func onLoopback(o link.Offer) bool {
	return o.Bound && slices.ContainsFunc(o.Addrs, netip.Addr.IsLoopback)
}

// candidates returns where from may find to, likeliest first.
func candidates(from, to link.Offer) []string {
	var likely, doubtful []netip.Addr
	// A rank with no address has no network, so it joined from this machine.
	if from.Host == to.Host && !to.Bound || len(to.Addrs) == 0 {
		likely = append(likely, loopbackAddr)
	}
	for _, addr := range to.Addrs {
		if slices.Contains(from.Addrs, addr) { // such as docker0, the same on every machine
			doubtful = append(doubtful, addr)
		} else {
			likely = append(likely, addr)
		}
	}
	var addrs []string
	for _, addr := range append(likely, doubtful...) {
		addrs = append(addrs, netip.AddrPortFrom(addr, to.Port).String())
	}
	return addrs
}
