// Package bind opens listeners where the user allows them: on one network
// interface, and within a range of ports.
package bind

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/link/handshake"
)

// Rule says where to listen. The zero Rule allows every interface and port.
type Rule struct {
	interfaces  []string
	first, last int
}

// Parse reads the settings that transport.Config documents as Interface and
// Ports. Either may be empty. It does not look at this machine.
func Parse(interfaces, ports string) (Rule, error) {
	r := Rule{interfaces: jobenv.SplitList(interfaces)}
	for _, name := range r.interfaces {
		if _, err := netip.ParsePrefix(name); err != nil && strings.Contains(name, "/") {
			return Rule{}, fmt.Errorf("interface %q is no subnet; give a name such as eth0, or a subnet such as 10.0.0.0/24", name)
		}
	}
	if ports == "" {
		return r, nil
	}
	low, high, isRange := strings.Cut(strings.Replace(ports, ":", "-", 1), "-")
	if !isRange {
		high = low
	}
	first, firstErr := strconv.ParseUint(low, 10, 16)
	last, lastErr := strconv.ParseUint(high, 10, 16)
	if firstErr != nil || lastErr != nil || first == 0 || first > last {
		return Rule{}, fmt.Errorf("ports %q is no range from 1 to 65535; give one such as 7000-7099", ports)
	}
	r.first, r.last = int(first), int(last)
	return r, nil
}

// Ports returns how many ports the Rule allows, or 0 if it allows any.
func (r Rule) Ports() int {
	if r.first == 0 {
		return 0
	}
	return r.last - r.first + 1
}

// Listen opens a free port other than the reserved ones. With loopbackOnly it
// listens on loopback, whatever the Rule's interface.
func (r Rule) Listen(ctx context.Context, loopbackOnly bool, reserved ...int) (net.Listener, error) {
	host, err := r.Host(loopbackOnly)
	if err != nil {
		return nil, err
	}
	// Two processes that try one port at the same instant may both be refused.
	for range 3 {
		for port := r.first; port <= r.last; port++ {
			if port != 0 && slices.Contains(reserved, port) {
				continue
			}
			l, err := handshake.Listen(ctx, net.JoinHostPort(host, strconv.Itoa(port)))
			if port == 0 || !errors.Is(err, syscall.EADDRINUSE) {
				return l, err
			}
		}
	}
	return nil, fmt.Errorf("no port is free in %d-%d; widen --ports (GOCLUST_PORTS) to one for each rank on the host, and one more", r.first, r.last)
}

// Host returns the address to listen at, or "" for all of them.
func (r Rule) Host(loopbackOnly bool) (string, error) {
	if loopbackOnly {
		return "127.0.0.1", nil
	}
	if len(r.interfaces) == 0 {
		return "", nil
	}
	addrs, err := r.Addrs()
	if err != nil {
		return "", err
	}
	return addrs[0].String(), nil
}

// Addrs returns the addresses at which other machines may reach a listener that
// is not confined to loopback. A lookup of this machine's name would not do:
// that often gives 127.0.1.1.
func (r Rule) Addrs() ([]netip.Addr, error) {
	all, err := localAddrs()
	if err != nil {
		return nil, err
	}
	return r.choose(all)
}
