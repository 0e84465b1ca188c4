package bind

import (
	"context"
	"net"
	"net/netip"
	"strconv"

	"github.com/goclust/goclust/internal/link/handshake"
)

// Range returns the first and the last port that the Rule allows, or zeros if it allows any.
func (r Rule) Range() (first, last int) { return r.first, r.last }

// Advertise opens rank 0's listener, on the first of the liked ports that is free
// or else on another, and returns each host:port at which ranks may find it.
func (r Rule) Advertise(ctx context.Context, loopbackOnly bool, liked ...int) (l net.Listener, addrs []string, err error) {
	var ips []netip.Addr
	if !loopbackOnly {
		if ips, err = r.Addrs(); err != nil {
			return nil, nil, err
		}
	}
	if len(ips) == 0 { // with no network, other hosts can only be other names for this one
		ips, loopbackOnly = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})}, true
	}
	host, err := r.Host(loopbackOnly)
	if err != nil {
		return nil, nil, err
	}
	for _, port := range liked {
		if l, err = handshake.Listen(ctx, net.JoinHostPort(host, strconv.Itoa(port))); err == nil {
			break
		}
	}
	if l == nil {
		if l, err = r.Listen(ctx, loopbackOnly); err != nil {
			return nil, nil, err
		}
	}
	port := l.Addr().(*net.TCPAddr).AddrPort().Port()
	for _, ip := range ips {
		addrs = append(addrs, netip.AddrPortFrom(ip, port).String())
	}
	return l, addrs, nil
}
