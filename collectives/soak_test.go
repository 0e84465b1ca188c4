//go:build soak

package collectives_test

import (
	"math/rand/v2"
	"testing"

	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/internal/testkit/need"
)

// Any 85 seeds in a row try each setup at 1 to 17 ranks.
func TestSoak(t *testing.T) {
	all := append([]setup{{"tcp on one host with no eager sends", []string{"tcp"}, override.Settings{NoEager: true}}}, setups...)
	for _, seed := range need.SoakSeeds(t) {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		all[seed%len(all)].run(t, 1+seed%17, tryAll(uint64(seed), random.IntN(1<<10), random.IntN(1<<(11+random.IntN(11)))))
		if seed%3 == 0 {
			all[seed%len(all)].run(t, 1+seed%17, tryAllAtOnce(uint64(seed), random.IntN(1<<(8+random.IntN(12)))))
		}
	}
}
