//go:build linux

package rdma

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/goclust/goclust/internal/link/rdmalink"
)

// card writes a device with one port as the kernel shows it. A GID is its address
// and, for RoCE, its version.
func card(sys fstest.MapFS, name, state, layer string, gigabits int, gids ...string) {
	put := func(path, text string) { sys[name+"/"+path] = &fstest.MapFile{Data: []byte(text + "\n")} }
	put("node_type", "1: CA")
	put("ports/1/state", state)
	put("ports/1/link_layer", layer)
	put("ports/1/rate", fmt.Sprint(gigabits, " Gb/sec (4X EDR)"))
	for i, gid := range gids {
		addr, version, _ := strings.Cut(gid, " ")
		put(fmt.Sprint("ports/1/gids/", i), netip.MustParseAddr(addr).StringExpanded())
		put(fmt.Sprint("ports/1/gid_attrs/types/", i), map[string]string{"v2": "RoCE v2", "v1": "IB/RoCE v1"}[version])
	}
}

func find(t *testing.T, sys fstest.MapFS, setting string) ([]port, error) {
	choice, err := rdmalink.ParseChoice(setting)
	if err != nil {
		t.Fatal(err)
	}
	return usable(readPorts(sys, choice, nil), choice)
}

func TestTheGIDThatReachesFurthestIsChosen(t *testing.T) {
	gids := []string{"fe80::1 v1", "fe80::1 v2", ":: ", "2001:db8::1 v1", "2001:db8::1 v2", "::ffff:192.0.2.1 v1", "::ffff:192.0.2.1 v2"}
	for count, want := range []int{1: 0, 2: 1, 3: 1, 4: 1, 5: 4, 6: 4, 7: 6}[1:] {
		sys := fstest.MapFS{}
		card(sys, "a", "4: ACTIVE", "Ethernet", 100, gids[:count+1]...)
		if ports, err := find(t, sys, ""); err != nil || ports[0].GIDIndex != want {
			t.Errorf("among %q: got %+v, %v, want index %d", gids[:count+1], ports, err, want)
		}
		if ports, err := find(t, sys, "a:1,gid=0"); err != nil || ports[0].String() != "a:1 (RoCE v1, fe80::1)" {
			t.Errorf("with gid=0: got %v, %v", ports, err)
		}
	}
}

func TestEachReasonForNoPortHasItsCure(t *testing.T) {
	sys := fstest.MapFS{}
	card(sys, "iwarp", "4: ACTIVE", "Ethernet", 10, "fe80::1 v1")
	sys["iwarp/node_type"].Data = []byte("4: RNIC\n")
	if _, err := find(t, sys, ""); !errors.Is(err, rdmalink.ErrNoDevice) {
		t.Errorf("with only iWARP: %v", err)
	}
	card(sys, "down", "1: DOWN", "InfiniBand", 10, "fe80::1")
	card(sys, "lonely", "2: INIT", "InfiniBand", 100, "fe80::2")
	card(sys, "nameless", "4: ACTIVE", "Ethernet", 100, "::", "fe80::")
	for setting, want := range map[string]string{
		"down":           "down:1 is down; check the cable",
		"down,lonely":    "lonely:1 has a link but is not active; start a subnet manager",
		"nameless":       "has no GID; give its interface an IP address",
		"nameless,gid=9": "has no GID 9; leave gid= out",
		"down:2,iwarp":   "none of the RDMA ports [down:2 iwarp]; name one of down:1, lonely:1, nameless:1",
	} {
		if _, err := find(t, sys, setting); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", setting, err, want)
		}
	}
}

func TestRanksSpreadOverTheBestPorts(t *testing.T) {
	sys := fstest.MapFS{}
	card(sys, "a", "4: ACTIVE", "Ethernet", 25, "::ffff:192.0.2.1 v2")
	card(sys, "b", "4: ACTIVE", "InfiniBand", 200, "fe80::1")
	card(sys, "c", "4: ACTIVE", "InfiniBand", 200, "fe80::2")
	card(sys, "d", "4: ACTIVE", "Ethernet", 400, "fe80::3 v2")
	ports, _ := find(t, sys, "")
	for localRank, want := range []string{"bcad", "cbad", "bcad"} {
		var got string
		for _, p := range preferred(ports, localRank) {
			got += p.Name.Device
		}
		if got != want {
			t.Errorf("seat %d prefers %s, want %s", localRank, got, want)
		}
	}
}

func TestPathsJoinPortsOfOneKindAndPreferOneSubnet(t *testing.T) {
	at := func(name, kind, addr string) port {
		subnet := netip.MustParsePrefix(addr)
		return port{Name: rdmalink.PortName{Device: name}, Kind: kind, GID: subnet.Addr(), Subnet: subnet.Masked()}
	}
	lower := []port{at("a", roceV2, "192.0.2.1/24"), at("b", roceV2, "198.51.100.1/24"), at("c", infiniBand, "fe80::1/64")}
	higher := []port{at("x", roceV2, "198.51.100.2/24"), at("y", roceV2, "2001:db8::1/64")}
	var got []string
	for _, p := range paths(lower, higher) {
		got = append(got, p[0].Name.Device+p[1].Name.Device)
	}
	if fmt.Sprint(got) != "[bx ax]" {
		t.Errorf("got %v", got)
	}
}

func TestLinksFitHalfOfTheLockLimit(t *testing.T) {
	for peers := 1; peers <= 42; peers++ {
		if ring := ringSize(8<<20, peers); 3*ring*peers > 4<<20 || ring&(ring-1) != 0 {
			t.Errorf("%d peers get rings of %d", peers, ring)
		}
	}
}

func TestTheLargestNoticeFits(t *testing.T) {
	if n := (notice{written: maxChunk, freed: maxRing, receives: depth}); unpack(n.pack()) != n {
		t.Errorf("%+v becomes %+v", n, unpack(n.pack()))
	}
}
