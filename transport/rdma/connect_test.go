//go:build linux

package rdma

import (
	"encoding/json"
	"math"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/link/rdmalink"
)

func TestInfiniBandIsRoutedByGIDOnlyWhereItMustBe(t *testing.T) {
	here := port{Kind: infiniBand, Subnet: netip.MustParsePrefix("fe80::/64")}
	apart := port{Kind: infiniBand, Subnet: netip.MustParsePrefix("fec0::/64")}
	for name, c := range map[string]struct {
		remote             port
		ours, theirs, want bool
	}{
		"one subnet":              {remote: here},
		"two subnets":             {remote: apart, want: true},
		"from a virtual function": {remote: here, ours: true, want: true},
		"to a virtual function":   {remote: here, theirs: true, want: true},
	} {
		if got := new(negotiation).route(here, c.remote, round{Global: c.ours}, round{Global: c.theirs}); got.Global != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestALostPacketIsResentSoonHoweverPatientTheJob(t *testing.T) {
	for patience, want := range map[time.Duration]time.Duration{6 * time.Second: time.Second, time.Hour: 5 * time.Second} {
		m := negotiation{Pair: rdmalink.Pair{Patience: patience}}
		if got := m.route(port{}, port{}, round{}, round{}).Resend; got != want {
			t.Errorf("with %v it is resent after %v, want %v", patience, got, want)
		}
	}
}

func TestAGreetingFitsItsLengthWithAThousandPorts(t *testing.T) {
	subnet := netip.MustParsePrefix("2001:db8:1111:2222:3333:4444:5555:6666/127")
	p := port{Name: rdmalink.PortName{Device: "mlx5_1000", Number: 1}, Kind: roceV2, State: "active", GID: subnet.Addr(), Subnet: subnet}
	text, err := json.Marshal(greeting{Ports: preferred(slices.Repeat([]port{p}, 1000), 999)})
	if err != nil || len(text) > math.MaxUint16 {
		t.Errorf("it takes %d bytes: %v", len(text), err)
	}
}
