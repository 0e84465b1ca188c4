package bind

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// local is one address of this machine.
type local struct {
	name string // of its interface
	addr netip.Addr
}

// localAddrs leaves out link-local IPv6 addresses, which mean nothing to a machine
// that does not know which of its interfaces leads to them.
func localAddrs() ([]local, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, fmt.Errorf("listing the network interfaces: %w", err)
	}
	var found []local
	for _, in := range interfaces {
		addrs, err := in.Addrs()
		if err != nil || in.Flags&net.FlagUp == 0 {
			continue
		}
		for _, addr := range addrs {
			prefix, err := netip.ParsePrefix(addr.String())
			if a := prefix.Addr(); err == nil && (a.Is4() || !a.IsLinkLocalUnicast()) {
				found = append(found, local{in.Name, a})
			}
		}
	}
	return found, nil
}

// OwnAddrs returns every address of this machine, or none if it cannot list them.
func OwnAddrs() (addrs []netip.Addr) {
	all, _ := localAddrs()
	for _, l := range all {
		addrs = append(addrs, l.addr)
	}
	return addrs
}

func (l local) matches(choice string) bool {
	if subnet, err := netip.ParsePrefix(choice); err == nil {
		return subnet.Contains(l.addr)
	}
	if addr, err := netip.ParseAddr(choice); err == nil {
		return addr == l.addr
	}
	return choice == l.name
}

// choose returns the one address that the Rule names, or else all but loopback.
func (r Rule) choose(all []local) ([]netip.Addr, error) {
	var chosen []netip.Addr
	if len(r.interfaces) == 0 {
		for _, l := range all {
			if l.addr.IsGlobalUnicast() {
				chosen = append(chosen, l.addr)
			}
		}
		return chosen, nil
	}
	for _, choice := range r.interfaces {
		for _, l := range all {
			if l.matches(choice) {
				chosen = append(chosen, l.addr)
			}
		}
		if len(chosen) > 0 {
			return []netip.Addr{chosen[max(0, slices.IndexFunc(chosen, netip.Addr.Is4))]}, nil
		}
	}
	known := make([]string, len(all))
	for i, l := range all {
		known[i] = fmt.Sprintf("%s (%v)", l.name, l.addr)
	}
	return nil, fmt.Errorf("this host has no address on %s; set --interface (GOCLUST_INTERFACE) to one of %s",
		strings.Join(r.interfaces, " or "), strings.Join(known, ", "))
}
