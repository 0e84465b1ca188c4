package stage

import (
	"context"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine/internal/backend/cpu"
	"github.com/goclust/goclust/ranks"
)

// sumFar sums rows that lie on a GPU. The forms that look at each number do so in
// a copy on the host.
func (t *team) sumFar(ctx context.Context, x cpu.Rows, routed bool) error {
	far, err := t.far.View(x)
	if err != nil {
		return err
	}
	if !routed && !t.narrow {
		return collectives.AllReduce(ctx, t.comm, far, far, ranks.Sum)
	}
	t.near = zeros(t.near, len(x.Data))
	x.Data = t.near
	if err := t.far.Transfer(ctx, ranks.ViewOf(x.Data), far); err != nil {
		return err
	}
	if err := t.sumNear(ctx, x, routed); err != nil {
		return err
	}
	return t.far.Transfer(ctx, far, ranks.ViewOf(x.Data))
}
