//go:build rdma

package collectives_test

import (
	"testing"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/internal/testkit/softroce"
	_ "github.com/goclust/goclust/transport/rdma"
)

// Ranks of one host take turns among its devices, so these cross the wire.
func TestRDMAMatchesSerialReference(t *testing.T) {
	eager := setup{"rdma", []string{"rdma"}, override.Settings{}}
	placed := setup{"rdma with no eager sends", []string{"rdma"}, override.Settings{NoEager: true}}
	mixed := setup{"shm and rdma", []string{"shm", "rdma"}, override.Settings{Host: twoHosts}}
	softroce.Weather(t, func(t *testing.T, rough bool) {
		eager.run(t, 3, tryAll(7, 1, 70_001))
		eager.run(t, 3, tryAllAtOnce(12, 1, 20_001))
		t.Setenv(jobenv.Plaintext, "1") // the cards now move the rest themselves
		for n := 2; n <= 4; n++ {
			eager.run(t, n, tryAll(8, 1, 20_001))
		}
		placed.run(t, 2, tryAll(9, 70_001))
		placed.run(t, 2, tryAllAtOnce(13, 70_001))
		if !rough {
			placed.run(t, 3, tryAll(10, 0, 130_001))
			mixed.run(t, 4, tryAll(11, 40_001))
		}
	})
}
