package model

import (
	"context"
	"errors"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/device"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/interval"
)

var errDevice = errors.New("the device has failed")

// A failing device fails once a sum has begun, as a GPU may.
type failing struct {
	device.Device
	finished int
	summing  chan struct{}
}

func (d *failing) Finish(context.Context) error {
	d.finished++
	if d.finished == 1 {
		return nil
	}
	<-d.summing
	return errDevice
}

// The caller frees the rows of a pass that has failed, so no sum may still use them.
func TestNoSumOutlivesAFailedPass(t *testing.T) {
	file, err := checkpoint.Open(checkpointtest.WriteGGUF(t, checkpointtest.Spec{Width: 32, FeedForward: 32}))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	p, upTo := file.Params, func(n int) interval.Range { return interval.Range{Hi: n} }
	share := plan.Share{
		Layers: upTo(p.Layers), Heads: upTo(p.Heads), KVHeads: upTo(p.KVHeads), AttentionColumns: upTo(p.Heads * p.HeadDim),
		FeedForward: upTo(p.FeedForward), Vocab: upTo(p.Vocab), Overlap: true,
	}
	d, ended := &failing{Device: device.NewCPU(1), summing: make(chan struct{})}, make(chan error, 1)
	defer d.Close()
	m, err := Load(t.Context(), file, share, leastToOverlap, d, func(ctx context.Context, _ device.Rows, _ bool) error {
		close(d.summing)
		<-ctx.Done() // the other ranks never come
		ended <- context.Cause(ctx)
		return ctx.Err()
	})
	if err != nil {
		t.Fatal(err)
	}
	pool, err := d.NewPool(m.CacheShape(dtype.F32))
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	segment := Segment{Cache: pool.NewSequence(), Count: leastToOverlap, Outputs: 1}
	if err := segment.Cache.Prepare(0, segment.Count); err != nil {
		t.Fatal(err)
	}
	if _, err := m.Forward(t.Context(), make([]float32, segment.Count*p.Width), []Segment{segment}); !errors.Is(err, errDevice) {
		t.Errorf("got %v", err)
	}
	select {
	case cause := <-ended:
		if !errors.Is(cause, errDevice) {
			t.Errorf("the other ranks are told %v", cause)
		}
	default:
		t.Error("the sum is still running")
	}
}
