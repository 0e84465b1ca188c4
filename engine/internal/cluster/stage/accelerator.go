package stage

import (
	"context"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/ranks"
)

// sumOnAccelerator sums rows where they lie, if they are many and no number needs looking
// at. Otherwise it does so in a copy on the host. The other ranks cannot tell which.
func (t *team) sumOnAccelerator(ctx context.Context, x backend.Rows, sparse bool) error {
	view, err := t.accelerator.View(x)
	if err != nil {
		return err
	}
	switch a := &t.across; {
	case t.local.comm != nil || a.coding != exact:
	case a.isPlainPair():
		return collectives.AllReduce(ctx, a.comm, view, view, ranks.Sum)
	case t.overlaps || a.crowded || sparse && a.routes(x.N):
	case !a.swapsWhole(x.Floats()) && 4*x.Floats() > mostMeshedBytes:
		return t.sumInPartsOnAccelerator(ctx, x, view)
	}
	mirror := t.mirror(0, x)
	if err := t.accelerator.Transfer(ctx, ranks.ViewOf(mirror.Data), view); err != nil {
		return err
	}
	if err := t.sumOnHost(ctx, mirror, sparse); err != nil {
		return err
	}
	return t.accelerator.Transfer(ctx, view, ranks.ViewOf(mirror.Data))
}

// mirror returns zeros on the host.
func (t *team) mirror(i int, x backend.Rows) backend.HostRows {
	t.onHost[i] = zeros(t.onHost[i], x.Floats())
	return backend.HostRows{Data: t.onHost[i], N: x.N, Width: x.Width}
}

// gatherOnAccelerator goes through the host, and rounds nothing: the host's rounding need
// not be the accelerator's.
func (t *team) gatherOnAccelerator(ctx context.Context, k task) error {
	x, dst := t.mirror(0, k.x), t.mirror(1, k.dst)
	if len(x.Data) > 0 {
		view, err := t.accelerator.View(k.x)
		if err == nil {
			err = t.accelerator.Transfer(ctx, ranks.ViewOf(x.Data), view)
		}
		if err != nil {
			return err
		}
	}
	if err := t.gatherer.gather(ctx, dst, x, k.pieces.Columns, exact); err != nil {
		return err
	}
	view, err := t.accelerator.View(k.dst)
	if err != nil {
		return err
	}
	return t.accelerator.Transfer(ctx, view, ranks.ViewOf(dst.Data))
}

// sumInPartsOnAccelerator is the twin of [adder.sumInParts].
func (t *team) sumInPartsOnAccelerator(ctx context.Context, x backend.Rows, view ranks.View) (err error) {
	a, n := &t.across, t.comm.Size()
	if most := max(x.N, backend.MaxBatch)*backend.Stride(x.Width)/n + block; t.onDevice.Width < most {
		if t.onDevice, err = t.device.NewRows(n, most); err != nil {
			return err
		}
	}
	part := a.dealBlocks(x.Floats())
	terms := backend.Rows{At: t.onDevice.At, N: n, Width: part.Len()}
	coming, err := t.accelerator.View(terms)
	if err != nil {
		return err
	}
	if err := collectives.AllToAllV(ctx, a.comm, coming, view, a.homes.got, a.homes.words); err != nil {
		return err
	}
	own := backend.Rows{At: x.At + backend.Address(4*part.Lo), N: 1, Width: part.Len()}
	t.device.Copy(own, terms.First(1))
	for rank := 1; rank < n; rank++ {
		t.device.Add(own, terms.Slice(rank, 1))
	}
	if err := t.device.Finish(ctx); err != nil {
		return err
	}
	return collectives.AllGatherV(ctx, a.comm, view, view.Slice(part.Lo, part.Hi), a.homes.words)
}
