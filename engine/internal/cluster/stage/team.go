package stage

import (
	"context"
	"slices"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine/internal/backend/cpu"
	"github.com/goclust/goclust/engine/internal/backend/device"
	"github.com/goclust/goclust/ranks"
)

// A team is the ranks of one stage.
type team struct {
	comm   *ranks.Comm // nil on an idle rank
	job    *ranks.Comm // if it has other ranks, whose loss comm would not show
	narrow bool
	far    device.Far // if this rank's rows lie on a GPU

	length   [1]int32
	near     []float32
	narrowed []ranks.BFloat16
	router   router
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

// sum is the stage's model.Sum.
func (t *team) sum(ctx context.Context, x cpu.Rows, sparse bool) error {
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
	case t.far != nil:
		return t.sumFar(ctx, x, routed)
	}
	return t.sumNear(ctx, x, routed)
}

func (t *team) sumNear(ctx context.Context, x cpu.Rows, routed bool) error {
	switch {
	case routed:
		return t.router.sum(ctx, t.comm, x)
	case !t.narrow:
		if x.N > t.registered && x.N <= mostRegistered {
			t.release()
			t.registered, t.unregister = x.N, ranks.Register(x.Data)
		}
		return collectives.AllReduce(ctx, t.comm, x.Data, x.Data, ranks.Sum)
	}
	// Activations outgrow the range of a float16.
	t.narrowed = slices.Grow(t.narrowed[:0], len(x.Data))[:len(x.Data)]
	wide, narrow := x.Data, t.narrowed[:len(x.Data)]
	for i, v := range wide {
		narrow[i] = ranks.NewBFloat16(v)
	}
	err := collectives.AllReduce(ctx, t.comm, narrow, narrow, ranks.Sum)
	for i, v := range narrow {
		wide[i] = v.Float32()
	}
	return err
}

func (t *team) release() {
	if t.unregister != nil {
		t.unregister()
	}
}
