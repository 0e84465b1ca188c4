//go:build soak && !race

package schedule

import (
	"runtime/debug"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

// The pairwise all-to-all takes about 4 GiB of memory.
func TestSoakOfLargestJobs(t *testing.T) {
	if len(need.SoakSeeds(t)) < 100 {
		t.Skip("only for a soak of 100 runs or more")
	}
	defer debug.SetGCPercent(debug.SetGCPercent(20))
	for _, n := range []int{1023, 4096} {
		checkPairwise(t, n)
	}
	checkFewestRounds(t, 4095)
	checkTwoLevels(t, 64, 64)
}
