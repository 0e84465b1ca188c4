//go:build cluster

package engine

import (
	"math/rand/v2"
	"testing"

	"github.com/goclust/goclust/engine/internal/models/modelstest"
)

func TestMoreKindsOfState(t *testing.T) {
	for name, config := range modelstest.MoreConfigs {
		t.Run(name, func(t *testing.T) {
			path := modelstest.WriteFolder(t, config, 0)
			checkSplitsOfState(t, path)
			checkReuseOfState(t, path)
			checkNoAllocation(t, path)
			checkInvarianceOfState(t, path)
		})
	}
}

func checkInvarianceOfState(t *testing.T, path string) {
	rng := rand.New(rand.NewPCG(0, 0))
	texts := branchingTexts(rng, 270)
	for _, quant := range []string{"", "q8_0"} {
		on := func(ranks int, split string) job {
			return job{ranks: ranks, Options: Options{Split: split, Quant: quant}}
		}
		want := on(1, "pipeline").plainRun(t, path, texts)
		on(1, "pipeline").checkUnderLoad(t, path, rng, want)
		on(2, "pipeline").checkUnderLoad(t, path, rng, want)
		split := on(3, "tensor")
		split.checkUnderLoad(t, path, rng, split.plainRun(t, path, texts))
		split.Reproducible = true
		split.checkThroughALoss(t, path, rng, want)
	}
}
