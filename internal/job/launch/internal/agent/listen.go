package agent

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/link/bind"
	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/internal/sys/cure"
)

// listen checks that this host's ranks can listen where the user wants them to.
// On rank 0's host it opens that rank's socket, and returns its addresses.
func (j *job) listen(rule bind.Rule) (addrs string, err error) {
	if _, err := rule.Host(j.plan.OneHost); err != nil {
		return "", err
	}
	needed := j.plan.Count
	if j.plan.First == 0 {
		needed++
	}
	if have := rule.Ports(); have > 0 && have < needed && j.plan.Size > 1 {
		return "", fmt.Errorf("its ranks need %d ports and %s has %d; widen --ports (%s)", needed, os.Getenv(jobenv.Ports), have, jobenv.Ports)
	}
	if j.plan.First != 0 || j.plan.Caller {
		return "", nil
	}
	listener, candidates, err := j.advertise(rule)
	if err != nil {
		return "", fmt.Errorf("cannot listen for the other ranks: %w", err)
	}
	defer listener.Close()
	j.listener, err = listener.(*net.TCPListener).File()
	return strings.Join(candidates, ","), err
}

// advertise opens rank 0's socket, at the address of --accept if there is one.
func (j *job) advertise(rule bind.Rule) (net.Listener, []string, error) {
	if j.plan.Healing == nil || j.plan.Healing.Accept == "" {
		return rule.Advertise(context.Background(), j.plan.OneHost)
	}
	host, port, err := net.SplitHostPort(j.plan.Healing.Accept)
	if err != nil {
		return nil, nil, err
	}
	if host == "localhost" {
		host = "127.0.0.1"
	}
	// No name is looked up, since a host's own often gives 127.0.1.1 there.
	ip, err := netip.ParseAddr(host)
	ips := []netip.Addr{ip}
	if err != nil || ip.IsUnspecified() {
		if ips, err = rule.Addrs(); err != nil {
			return nil, nil, err
		}
		if host, err = rule.Host(false); err != nil {
			return nil, nil, err
		}
	}
	if len(ips) == 0 {
		ips = append(ips, netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	}
	listener, err := handshake.Listen(context.Background(), net.JoinHostPort(host, port))
	if err != nil {
		return nil, nil, cure.Add(err, "give --accept a free port, and no address but this host's")
	}
	var addrs []string
	for _, ip := range ips {
		addrs = append(addrs, netip.AddrPortFrom(ip, listener.Addr().(*net.TCPAddr).AddrPort().Port()).String())
	}
	return listener, addrs, nil
}
