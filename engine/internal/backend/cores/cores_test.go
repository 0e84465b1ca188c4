package cores

import (
	"runtime"
	"testing"
)

func TestShare(t *testing.T) {
	eight, low, high, elsewhere := Claim{1, 0xff}, Claim{1, 0x0f}, Claim{1, 0xf0}, Claim{2, 0xff}
	for name, c := range map[string]struct {
		all         []Claim
		limit, want int
	}{
		"alone":            {[]Claim{eight}, 16, 8},
		"cgroup limit":     {[]Claim{eight}, 3, 3},
		"another machine":  {[]Claim{eight, elsewhere}, 16, 8},
		"the same cores":   {[]Claim{eight, eight, eight}, 16, 2},
		"pinned apart":     {[]Claim{low, high}, 4, 4},
		"more than enough": {[]Claim{low, low, low, low, low}, 4, 1},
	} {
		if got := share(c.all[0], c.all, c.limit); got != c.want {
			t.Errorf("%s: %d threads, want %d", name, got, c.want)
		}
	}
}

func TestMineHasCores(t *testing.T) {
	mine := Mine()
	if n := share(mine, []Claim{mine}, 1<<20); mine == (Claim{mine[0]}) || n > runtime.NumCPU() {
		t.Errorf("claim %x gives %d threads on %d CPUs", mine, n, runtime.NumCPU())
	}
}
