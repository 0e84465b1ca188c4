package engine

import (
	"math/rand/v2"
	"testing"

	"github.com/goclust/goclust/engine/internal/models/modelstest"
)

func TestNGramsAndSparseAttentionDoNotDependOnTheLoad(t *testing.T) {
	rng, path := rand.New(rand.NewPCG(0, 0)), modelstest.WriteFolder(t, modelstest.MoreConfigs["qwen4"], 0)
	j := job{ranks: 1}
	j.checkUnderLoad(t, path, rng, j.plainRun(t, path, branchingTexts(rng, 160)))
}
