package group

import (
	"fmt"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
)

func TestHostsKeepTheirSeats(t *testing.T) {
	var s seats
	for _, c := range [][2]string{{"abab", "abab"}, {"abb", "abb"}, {"abbca", "ababc"}, {"acb", "abc"}, {"adccb", "abccd"}, {"adbaa", "abaad"}} {
		hosts := strings.Split(c[0], "")
		order := s.assign(hosts)
		if got := strings.Join(plan.Pick(hosts, order), ""); got != c[1] || order[0] != 0 {
			t.Errorf("%s sit as %s, in the order %v, want %s", c[0], got, order, c[1])
		}
	}
	for i := range 2 * mostSeats {
		s.assign([]string{"a", fmt.Sprint(i)})
	}
	if len(s) > 2+mostSeats || s[0] != "a" {
		t.Errorf("there are %d seats, from %s on", len(s), s[0])
	}
}
