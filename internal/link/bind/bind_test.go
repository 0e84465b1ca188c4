package bind

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
)

func TestParsePorts(t *testing.T) {
	for text, want := range map[string]int{"": 0, "7000": 1, "7000-7099": 100, "7000:7001": 2, "1-65535": 65535} {
		if r, err := Parse("", text); err != nil || r.Ports() != want {
			t.Errorf("%q: got %d, %v", text, r.Ports(), err)
		}
	}
	for _, text := range []string{"0", "0-9", "9-8", "1-65536", "-5", "5-", "a", "1-2-3", "1,2", "+1"} {
		if _, err := Parse("", text); err == nil || !strings.Contains(err.Error(), "such as 7000-7099") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestChoiceOfAddress(t *testing.T) {
	var all []local
	for _, pair := range []string{"lo 127.0.0.1", "eth0 2001:db8::1", "eth0 192.0.2.1", "ib0 fd00::1", "docker0 172.17.0.1"} {
		name, addr, _ := strings.Cut(pair, " ")
		all = append(all, local{name, netip.MustParseAddr(addr)})
	}
	for setting, want := range map[string]string{
		"":                "[2001:db8::1 192.0.2.1 fd00::1 172.17.0.1]",
		"eth0":            "[192.0.2.1]",
		"lo":              "[127.0.0.1]",
		"eth9,ib0,eth0":   "[fd00::1]",
		"2001:db8::/32":   "[2001:db8::1]",
		"172.17.0.1":      "[172.17.0.1]",
		"eth9,10.0.0.0/8": "no address on eth9 or 10.0.0.0/8; set --interface (GOCLUST_INTERFACE) to one of lo (127.0.0.1), eth0",
		"10.0.0.0/33":     "is no subnet",
	} {
		var addrs []netip.Addr
		r, err := Parse(setting, "")
		if err == nil {
			addrs, err = r.choose(all)
		}
		if got := fmt.Sprint(addrs, err); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", setting, got, want)
		}
	}
}

func TestListenKeepsToItsRange(t *testing.T) {
	taken, err := Rule{}.Listen(t.Context(), true)
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	port := taken.Addr().(*net.TCPAddr).Port
	full := Rule{first: port - 1, last: port}
	if _, err := full.Listen(t.Context(), true, port-1); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("no port is free in %d-%d; widen", port-1, port)) {
		t.Errorf("with one port taken and one reserved, got %v", err)
	}
	wide := Rule{interfaces: []string{"127.0.0.0/8"}, first: port, last: min(port+200, 65535)}
	l, err := wide.Listen(t.Context(), false)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	if at := l.Addr().(*net.TCPAddr); !at.IP.IsLoopback() || at.Port <= port || at.Port > wide.last {
		t.Errorf("it listens at %v, outside %+v", at, wide)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("eth0,10.0.0.0/8", "7000-7099")
	f.Fuzz(func(t *testing.T, interfaces, ports string) {
		if r, err := Parse(interfaces, ports); err == nil && (r.Ports() > 65535 || r.Ports() < 0 || (r.Ports() == 0) != (ports == "")) {
			t.Errorf("got %+v", r)
		}
	})
}
