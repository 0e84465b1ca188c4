package testbed

import (
	"fmt"
	"strings"

	"github.com/goclust/goclust/internal/testkit/need"
)

// Cut makes the network silently drop all that passes between this host and
// others. With none, it drops all that passes to or from the host, ssh too.
func (h *Host) Cut(others ...*Host) {
	h.bed.t.Helper()
	need.Program(h.bed.t, "nft")
	// The loss is on the way in, where no sender can see it. Only the head's end
	// has no rules of its own, so a host that is cut from it drops what it sends too.
	if len(others) == 0 {
		h.bed.cutOff = true
		h.drop("input", `iifname "eth0"`)
		h.drop("output", `oifname "eth0"`)
		return
	}
	var addrs []string
	for _, other := range others {
		other.drop("input", "ip saddr "+h.Addr)
		addrs = append(addrs, other.Addr)
	}
	h.drop("input", "ip saddr { "+strings.Join(addrs, ", ")+" }")
}

func (h *Host) drop(hook, match string) {
	h.bed.t.Helper()
	h.Run(fmt.Sprintf(`nft 'add table inet cut; add chain inet cut %[1]s { type filter hook %[1]s priority -10; }; add rule inet cut %[1]s %[2]s drop'`, hook, match))
}

// Down takes the host's interface down, so that its neighbours forget its address too.
func (h *Host) Down() {
	h.bed.t.Helper()
	h.Run("ip link set dev eth0 down")
}

// Mend undoes Down, and every Cut at this host's end.
func (h *Host) Mend() {
	h.bed.t.Helper()
	h.Run(`ip link set dev eth0 up; nft 'add table inet cut; delete table inet cut'`)
}
