package survey

import (
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/accelerator"
)

func TestRoomOnGPU(t *testing.T) {
	const gib = 1 << 30
	var all []GPU
	for _, facts := range []accelerator.Facts{{UUID: "a", Free: 80 * gib}, {UUID: "b", Free: 80 * gib}, {UUID: "b", Free: 80 * gib}, {UUID: "jetson", Free: gib, Integrated: true}, {}} {
		all = append(all, GPU{Facts: facts, Growth: 1.09})
	}
	for name, c := range map[string]struct {
		rank        int
		limit, most uint64
	}{
		"its own":                 {0, 0, 80 * gib},
		"shared with one":         {1, 0, 40 * gib},
		"limited by the user":     {0, 10 * gib, 10 * gib},
		"one memory with the CPU": {3, 0, 6 * gib},
	} {
		if got := roomOnGPU(all, c.rank, 6*gib, c.limit, 32000); got >= float64(c.most) || got < 0.85*float64(c.most) {
			t.Errorf("%s: %.1f GiB, want a little under %d", name, got/gib, c.most/gib)
		}
	}
	if got := roomOnGPU(all, 3, 1<<20, 0, 32000); got != 0 {
		t.Errorf("a full Jetson has room for %v bytes", got)
	}
}
