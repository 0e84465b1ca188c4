package stage

import (
	"context"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/ranks"
)

// sumOnAccelerator sums rows where they lie. The forms that look at each number do so in
// a copy on the host.
func (t *team) sumOnAccelerator(ctx context.Context, x backend.Rows, routed bool) error {
	view, err := t.accelerator.View(x)
	if err != nil {
		return err
	}
	if !routed && !t.inBF16 {
		return collectives.AllReduce(ctx, t.comm, view, view, ranks.Sum)
	}
	t.onHost = zeros(t.onHost, x.Floats())
	if err := t.accelerator.Transfer(ctx, ranks.ViewOf(t.onHost), view); err != nil {
		return err
	}
	if err := t.sumOnHost(ctx, backend.HostRows{Data: t.onHost, N: x.N, Width: x.Width}, routed); err != nil {
		return err
	}
	return t.accelerator.Transfer(ctx, view, ranks.ViewOf(t.onHost))
}
