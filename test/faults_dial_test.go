//go:build cluster

package test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/goclust/goclust/test/internal/testbed"
)

// The kernel repeats a dial ever more rarely, and a router may say at once that there is no way.
func TestShortOutageAsALinkOpensLosesNobody(t *testing.T) {
	t.Parallel()
	for _, verdict := range []string{"drop", "reject with icmpx no-route"} {
		t.Run(verdict, func(t *testing.T) {
			t.Parallel()
			bed := testbed.New(t, 3)
			bed.Hosts[2].Run(fmt.Sprintf(`nft 'add table inet cut; add chain inet cut input { type filter hook input priority 0; }; `+
				`add rule inet cut input ip saddr %s %s'`, bed.Hosts[1].Addr, verdict))
			log, ranks := survivorsByHand(t, bed, "GOCLUST_LOST_AFTER=8s", 2)
			time.Sleep(6500 * time.Millisecond)
			bed.Hosts[2].Mend()
			log.await(t, "linked", 3)
			signalRank(t, bed.Hosts[2], syscall.SIGUSR1)
			for _, process := range ranks {
				process.succeeds()
			}
			log.wantSurvivors(t, 0, 1, 2)
		})
	}
}

// The dial is through, but not the greeting, which TCP then repeats ever more rarely.
func TestLongOutageInAGreetingLosesNobody(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 3)
	bed.Hosts[2].Run(fmt.Sprintf(`nft 'add table inet cut; add chain inet cut input { type filter hook input priority 0; }; `+
		`add rule inet cut input ip saddr %s tcp flags & psh == psh drop'`, bed.Hosts[1].Addr))
	log, ranks := survivorsByHand(t, bed, "GOCLUST_LOST_AFTER=20s", 2)
	time.Sleep(17 * time.Second)
	bed.Hosts[2].Mend()
	log.await(t, "linked", 3)
	signalRank(t, bed.Hosts[2], syscall.SIGUSR1)
	for _, process := range ranks {
		process.succeeds()
	}
	log.wantSurvivors(t, 0, 1, 2)
}
