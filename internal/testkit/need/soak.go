package need

import (
	"cmp"
	"os"
	"strconv"
	"testing"
)

// SoakSeeds returns $SOAK_RUNS seeds, by default 20, from $SOAK_SEED on.
func SoakSeeds(t testing.TB) (seeds []int) {
	setting := func(name, usual string) int {
		n, err := strconv.Atoi(cmp.Or(os.Getenv(name), usual))
		if err != nil || n < 0 {
			t.Fatalf("%s must be a whole number from 0", name)
		}
		return n
	}
	first := setting("SOAK_SEED", "0")
	for i := range setting("SOAK_RUNS", "20") {
		seeds = append(seeds, first+i)
	}
	return seeds
}
