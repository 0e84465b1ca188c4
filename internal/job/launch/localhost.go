package launch

import (
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/link/bind"
)

// Usable returns the hosts of a list, less this machine if slots=0 bars it under another name.
func Usable(list hostfile.List) ([]hostfile.Host, error) {
	isLocal := localNames()
	if !slices.ContainsFunc(list.Excluded, isLocal) {
		return list.Hosts, nil
	}
	hosts := slices.DeleteFunc(slices.Clone(list.Hosts), isLocal)
	if len(hosts) == 0 {
		return nil, errors.New("every host is this machine, which has slots=0; give it a slot, or name another")
	}
	return hosts, nil
}

// localNames returns a test of whether a host is plainly this machine, which then
// needs no ssh. It asks no resolver, since a name may be an alias of ssh's.
func localNames() func(hostfile.Host) bool {
	full, _ := os.Hostname()
	short, _, _ := strings.Cut(full, ".")
	ownAddrs := sync.OnceValue(bind.OwnAddrs)
	return func(h hostfile.Host) bool {
		if h.User != "" || h.Port != 0 {
			return false
		}
		ip, err := netip.ParseAddr(h.Name)
		if err != nil {
			return strings.EqualFold(h.Name, "localhost") || strings.EqualFold(h.Name, full) || strings.EqualFold(h.Name, short)
		}
		return ip.IsLoopback() || slices.Contains(ownAddrs(), ip)
	}
}
