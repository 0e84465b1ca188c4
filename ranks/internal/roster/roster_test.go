package roster

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"testing"

	"github.com/goclust/goclust/internal/link"
)

func TestRosterTravelsWholeAndSmall(t *testing.T) {
	const size = 1000
	var members []*Member
	for rank := range size {
		host := fmt.Sprint("node", rank%5)
		members = append(members, &Member{Process: Process{Machine: host, ID: 4_000_000 + rank}, CPUs: []int{rank % 8}, Offer: link.Offer{
			Host: host, Addrs: []netip.Addr{netip.AddrFrom4([4]byte{192, 0, 2, byte(rank % 5)})},
			Port: uint16(60000 + rank), Links: []string{"tcp", "mux"}, Encrypt: rank == 7,
		}})
	}
	sent := New(members)
	sent.Members = slices.DeleteFunc(sent.Members, func(m Member) bool { return m.Rank < 2 || m.Rank == 500 })
	line, err := json.Marshal(sent)
	if err != nil || len(line) > 20*size {
		t.Fatalf("got %d bytes, %v", len(line), err)
	}
	got := new(Roster)
	if err := json.Unmarshal(line, got); err != nil || !reflect.DeepEqual(got, sent) {
		t.Fatalf("got %+v, %v", got, err)
	}
	if json.Unmarshal([]byte(`{"Members":[[0,1,0]]}`), got) == nil {
		t.Error("a member with no offer was accepted")
	}
}

func TestPerCoreCountsDistinctCPUs(t *testing.T) {
	var members []*Member
	for host, ranks := range map[string][][]int{"pinned apart": {{0}, {1}}, "pinned together": {{3}, {3}}, "free": {{0, 1}, {0, 1}}} {
		for _, cpus := range ranks {
			members = append(members, &Member{Offer: link.Offer{Host: host}, CPUs: cpus})
		}
	}
	all := New(members).Members
	if got := PerCore(Pointers(all)); !maps.Equal(got, map[string]int{"pinned apart": 1, "pinned together": 2, "free": 1}) {
		t.Errorf("got %v", got)
	}
	all = append(all, Number([]*Member{{Offer: link.Offer{Host: "free"}, CPUs: []int{1}}}, len(all))...)
	if got := PerCore(Pointers(all))["free"]; got != 2 {
		t.Errorf("three ranks on two cores are %d to a core", got)
	}
}
