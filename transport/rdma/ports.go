//go:build linux

package rdma

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/goclust/goclust/internal/link/rdmalink"
)

// The kinds of port.
const infiniBand, roceV2, roceV1 = "InfiniBand", "RoCE v2", "RoCE v1"

// port is one socket of a card, with the GID that suits it best.
type port struct {
	Name     rdmalink.PortName
	Kind     string
	State    string
	Gigabits float64
	GID      netip.Addr // not valid if it has none
	GIDIndex int
	Subnet   netip.Prefix // not valid if unknown
}

func (p port) String() string { return fmt.Sprintf("%v (%s, %v)", p.Name, p.Kind, p.GID) }

// readPorts lists what is in /sys/class/infiniband, which it can do even without
// the library. subnets are those of the host's IP addresses.
func readPorts(sys fs.FS, choice rdmalink.Choice, subnets []netip.Prefix) (ports []port) {
	dirs, _ := fs.Glob(sys, "*/ports/*") // the pattern is good
	for _, dir := range dirs {
		read := func(name string) string {
			text, _ := fs.ReadFile(sys, name) // what a driver lacks reads as empty
			return strings.TrimSpace(string(text))
		}
		device, number, _ := strings.Cut(dir, "/ports/")
		// iWARP cards and EFA are of other types, and cannot be connected this way.
		if !strings.HasSuffix(read(device+"/node_type"), " CA") {
			continue
		}
		p := port{Name: rdmalink.PortName{Device: device}, Kind: roceV2}
		p.Name.Number, _ = strconv.Atoi(number)
		_, p.State, _ = strings.Cut(strings.ToLower(read(dir+"/state")), ": ")
		rate, _, _ := strings.Cut(read(dir+"/rate"), " ")
		p.Gigabits, _ = strconv.ParseFloat(rate, 64)
		if read(dir+"/link_layer") == infiniBand {
			p.Kind = infiniBand
		}
		p.chooseGID(func(name string) string { return read(dir + "/" + name) }, choice.GIDIndex)
		if i := slices.IndexFunc(subnets, func(s netip.Prefix) bool { return s.Addr() == p.GID }); i >= 0 {
			p.Subnet = subnets[i].Masked()
		} else if p.Kind == infiniBand {
			p.Subnet = netip.PrefixFrom(p.GID, 64).Masked()
		}
		ports = append(ports, p)
	}
	return ports
}

func (p *port) chooseGID(read func(string) string, forced *int) {
	first, last := 0, 255 // an address handle has one byte for the index
	if forced != nil {
		first, last = *forced, *forced
	}
	for i := first; i <= last && p.gidCost() > 0; i++ {
		gid, err := netip.ParseAddr(read(fmt.Sprint("gids/", i)))
		if err != nil || gid.IsUnspecified() || gid == netip.MustParseAddr("fe80::") { // an empty entry
			continue
		}
		next := *p
		next.GID, next.GIDIndex = gid.Unmap(), i
		if p.Kind != infiniBand {
			next.Kind = roceV1
			if read(fmt.Sprint("gid_attrs/types/", i)) == roceV2 {
				next.Kind = roceV2
			}
		}
		if next.gidCost() < p.gidCost() {
			*p = next
		}
	}
}

// gidCost orders GIDs by how far they reach.
func (p port) gidCost() int {
	switch {
	case !p.GID.IsValid():
		return 4
	case p.Kind == infiniBand:
		return 0
	case p.Kind == roceV1:
		return 3
	case p.GID.IsLinkLocalUnicast():
		return 2
	case p.GID.Is6():
		return 1
	}
	return 0
}

// usable returns the ports that may carry data, or why none can.
func usable(all []port, choice rdmalink.Choice) ([]port, error) {
	if len(all) == 0 {
		return nil, fmt.Errorf("it has %w; load the card's driver if there is one, or allow tcp in GOCLUST_LINKS", rdmalink.ErrNoDevice)
	}
	var good []port
	var names []string
	var problem error
	for _, p := range all {
		names = append(names, p.Name.String())
		switch err := p.problem(choice); {
		case !choice.Allows(p.Name):
		case err == nil:
			good = append(good, p)
		case problem == nil || p.State != "down": // a port with no cable is the least likely to be meant
			problem = err
		}
	}
	if len(good) > 0 {
		return good, nil
	}
	return nil, cmp.Or(problem, fmt.Errorf("it has none of the RDMA ports %v; name one of %s in --rdma", choice.Ports, strings.Join(names, ", ")))
}

func (p port) problem(choice rdmalink.Choice) error {
	switch {
	case p.State == "init" || p.State == "armed":
		return fmt.Errorf("its RDMA port %v has a link but is not active; start a subnet manager, such as opensm, on the fabric", p.Name)
	case p.State != "active":
		return fmt.Errorf(`its RDMA port %v is down; check the cable and the switch, and for RoCE bring the interface up ("rdma link" names it)`, p.Name)
	case p.GID.IsValid():
		return nil
	case choice.GIDIndex != nil:
		return fmt.Errorf(`its RDMA port %v has no GID %d; leave gid= out of --rdma, or take an index from "ibv_devinfo -v"`, p.Name, *choice.GIDIndex)
	}
	return fmt.Errorf("its RDMA port %v has no GID; give its interface an IP address", p.Name)
}

// mostPorts keeps a greeting short on a host with hundreds of virtual functions.
const mostPorts = 64

// preferred returns the best ports, in order. Ranks of one host take turns among equals.
func preferred(ports []port, localRank int) []port {
	order := func(a, b port) int {
		return cmp.Or(cmp.Compare(a.gidCost(), b.gidCost()), cmp.Compare(b.Gigabits, a.Gigabits))
	}
	ports = slices.SortedStableFunc(slices.Values(ports), order)
	equals := 1
	for equals < len(ports) && order(ports[0], ports[equals]) == 0 {
		equals++
	}
	return slices.Concat(ports[localRank%equals:equals], ports[:localRank%equals], ports[equals:])[:min(len(ports), mostPorts)]
}

// path joins a port of the lower rank to one of the higher.
type path [2]port

// mostPaths bounds the time that a pair spends on dead ones.
const mostPaths = 3

// paths returns those to try, in order. Both ranks compute the same.
func paths(lower, higher []port) []path {
	type ranked struct {
		path
		cost int
	}
	var all []ranked
	for i, a := range lower {
		for j, b := range higher {
			cost := i + j
			if !a.Subnet.Contains(b.GID) { // it needs a router
				cost += len(lower) + len(higher)
			}
			if a.Kind == b.Kind && a.GID.Is4() == b.GID.Is4() {
				all = append(all, ranked{path{a, b}, cost})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return a.cost - b.cost })
	var best []path
	for _, r := range all[:min(len(all), mostPaths)] {
		best = append(best, r.path)
	}
	return best
}
