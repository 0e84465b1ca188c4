package control

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"reflect"
	"testing"

	"github.com/goclust/goclust/internal/link"
)

func TestRosterTravelsWholeAndSmall(t *testing.T) {
	const size = 1000
	var members []*Member
	for rank := range size {
		host := rank % 5
		members = append(members, &Member{Process: fmt.Sprint("process ", rank/2), Offer: link.Offer{
			Host: fmt.Sprint("node", host), Addrs: []netip.Addr{netip.AddrFrom4([4]byte{192, 0, 2, byte(host)})},
			Port: uint16(60000 + rank), Links: []string{"tcp", "mux"}, Encrypt: rank == 7,
		}})
	}
	sent := newRoster(members)
	line := Notice{Kind: roster, Roster: sent}.encode()
	var n Notice
	if err := json.Unmarshal(line, &n); err != nil || len(line) > 20*size {
		t.Fatalf("got %d bytes, %v", len(line), err)
	}
	got := n.Roster
	if got.Job != sent.Job || !reflect.DeepEqual(got.PerCore, sent.PerCore) || len(got.Members) != size {
		t.Fatalf("got %+v", got)
	}
	for rank, m := range got.Members {
		if !reflect.DeepEqual(m.Offer, sent.Members[rank].Offer) || m.Process != got.Members[rank^1].Process || m.Process == got.Members[rank^2].Process {
			t.Fatalf("rank %d arrived as %+v", rank, m)
		}
	}
	if json.Unmarshal([]byte(`{"Roster":{"Members":[[0,1,0]]}}`), new(Notice)) == nil {
		t.Error("a member with no offer was accepted")
	}
}
