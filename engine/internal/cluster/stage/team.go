package stage

import (
	"context"
	"slices"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/accelerator"
	"github.com/goclust/goclust/ranks"
)

// A team is the ranks of one stage.
type team struct {
	comm        *ranks.Comm // nil on an idle rank
	job         *ranks.Comm // if it has other ranks, whose loss comm would not show
	inBF16      bool
	device      backend.Device
	accelerator accelerator.Device // the same, if its memory is not the host's

	length  [1]int32
	onHost  []float32
	rounded []ranks.BFloat16
	router  router
	// The sums of decoding use the start of one buffer, which a link may send with no copy.
	registered int // rows
	unregister func()
}

// mostRegistered rows fit in an ordinary limit on locked memory.
const mostRegistered = 64

func (t *team) isHead() bool { return t.comm == nil || t.comm.Rank() == 0 }

// share gives all the head's message.
func (t *team) share(ctx, idle context.Context, m *message) error {
	if t.comm == nil || t.comm.Size() == 1 {
		return nil
	}
	t.length[0] = int32(len(m.words))
	if err := collectives.Broadcast(idle, t.comm, t.length[:], 0); err != nil {
		return err
	}
	m.words = m.words[:t.length[0]]
	return collectives.Broadcast(ctx, t.comm, m.words, 0)
}

// sum replaces x by its sum over the team.
func (t *team) sum(ctx context.Context, x backend.Rows, sparse bool) error {
	// Survivors of a loss must turn to it at once, not after a long step.
	if t.job != nil {
		if err := Health(ctx, t.job); err != nil {
			return err
		}
	}
	routed := sparse && x.N >= leastRouted*t.comm.Size()
	switch {
	case t.comm.Size() == 1:
		return context.Cause(ctx)
	case t.accelerator != nil:
		return t.sumOnAccelerator(ctx, x, routed)
	}
	inPlace, err := t.device.Result(ctx, x)
	if err != nil {
		return err
	}
	return t.sumOnHost(ctx, inPlace, routed)
}

func (t *team) sumOnHost(ctx context.Context, x backend.HostRows, routed bool) error {
	switch {
	case routed:
		return t.router.sum(ctx, t.comm, x)
	case !t.inBF16:
		if x.N > t.registered && x.N <= mostRegistered {
			t.release()
			t.registered, t.unregister = x.N, ranks.Register(x.Data)
		}
		return collectives.AllReduce(ctx, t.comm, x.Data, x.Data, ranks.Sum)
	}
	// Activations outgrow the range of a float16.
	t.rounded = slices.Grow(t.rounded[:0], len(x.Data))[:len(x.Data)]
	wide, rounded := x.Data, t.rounded[:len(x.Data)]
	for i, v := range wide {
		rounded[i] = ranks.NewBFloat16(v)
	}
	err := collectives.AllReduce(ctx, t.comm, rounded, rounded, ranks.Sum)
	for i, v := range rounded {
		wide[i] = v.Float32()
	}
	return err
}

func (t *team) release() {
	if t.unregister != nil {
		t.unregister()
	}
}
