package group

import (
	"context"
	"fmt"
	"slices"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/cluster/survey"
	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/ranks"
)

// outgrows reports whether a model is a mixture whose weights take over some part of the ranks' memory.
func (m *Model) outgrows(nodes []plan.Node, part float64) bool {
	free := 0.0
	for _, n := range nodes {
		free += max(0, n.Free-plan.RuntimeBytes)
	}
	return !m.isDraft && plan.MayPage(&m.shape) && m.shape.Bytes() > part*free
}

// surveyForPaging is survey with what a mixture needs that may not fit. Only the CPU can leave
// experts on disk, so a rank that may choose gives up its GPU.
func (m *Model) surveyForPaging(ctx context.Context, c *ranks.Comm, w wish, predict bool) (*survey.Result, error) {
	surveyed, err := m.survey(ctx, c, w, predict)
	if err == nil && w.Working == nil && m.outgrows(surveyed.Nodes, 1) && slices.ContainsFunc(surveyed.Nodes, func(n plan.Node) bool { return n.GPU }) {
		if m.accelerator != nil && !m.group.insists() {
			m.group.logger.Warn(fmt.Sprintf("%s computes on the CPU: the model's experts do not fit on the GPUs", c.Member(c.Rank())))
			err, m.accelerator = m.accelerator.Close(), nil
		}
		if err = exchange.Error(ctx, c, err); err == nil {
			surveyed, err = m.survey(ctx, c, w, predict)
		}
	}
	const tight = 0.7 // caches and activations seldom take the rest
	if err != nil || surveyed.Nodes[0].Read == 0 || !m.outgrows(surveyed.Nodes, tight) {
		return surveyed, err
	}
	if m.diskRate == 0 && !m.works {
		m.diskRate = m.Weights.DiskRate(ctx)
	}
	rates, err := exchange.AllGather(ctx, c, m.diskRate)
	for rank, rate := range rates {
		surveyed.Nodes[rank].Disk = rate
	}
	return surveyed, err
}
