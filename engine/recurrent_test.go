package engine

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/models/modelstest"
)

func TestMambaAndConvolutionsDoNotDependOnTheLoad(t *testing.T) {
	for _, name := range []string{"nemotron", "lfm2"} {
		rng, path := rand.New(rand.NewPCG(0, 0)), modelstest.WriteFolder(t, modelstest.MoreConfigs[name], 0)
		j := job{ranks: 1}
		j.checkUnderLoad(t, path, rng, j.plainRun(t, path, branchingTexts(rng, 160)))
	}
}

// Granite's norm spans the ranks, and its squares travel in the sum that follows it.
func TestANormAcrossRanksSurvivesRoundedSums(t *testing.T) {
	path, tokens := modelstest.WriteFolder(t, modelstest.MoreConfigs["granite4"], 0), randomTokens(40)
	want := logitsAlone(t, path, Options{}, tokens)
	for in8Bits, tolerance := range map[bool]float64{false: 10 * float32Error, true: 0.1} {
		job{3, in8Bits, Options{Split: "tensor"}}.run(t, path, func(*plan.Plan) {}, func(ctx context.Context, m *Model) error {
			return checkLogits(ctx, m, tokens, []feed{{39, 39}, {1, 1}}, want, tolerance)
		})
	}
}
