package engine

import (
	"context"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
)

var pagedSpec = checkpointtest.Spec{Width: 64, FeedForward: 96, Experts: 12, Context: 256, Type: dtype.Q4_0}

// withExpertRoom gives the ranks, in turn, some parts of their weights' bytes for their experts.
// With 0 a rank has the least that it can run in, and with 1 it pages nothing.
func withExpertRoom(parts ...float64) func(*plan.Plan) {
	return func(p *plan.Plan) {
		for i := range p.Shares {
			if s, part := &p.Shares[i], parts[i%len(parts)]; part < 1 && s.Layers.Len() > 0 {
				s.ExpertRoom, s.ReadBytes = 1+int64(part*s.WeightBytes), int(part*(1<<20))
			}
		}
	}
}

func TestExpertsOnDiskGiveTheSameBits(t *testing.T) {
	path, tokens := checkpointtest.WriteGGUF(t, pagedSpec), randomTokens(183)
	want := logitsAlone(t, path, Options{}, tokens)
	for n, room := range map[int][]float64{1: {0.4}, 3: {0, 1, 0.4}} {
		onPlanWith(t, n, path, Options{Split: "tensor", Reproducible: true}, withExpertRoom(room...), func(ctx context.Context, m *Model) error {
			return checkLogits(ctx, m, tokens, mixedFeeds, want, exactly)
		})
	}
}
