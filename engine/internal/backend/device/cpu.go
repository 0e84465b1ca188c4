package device

import (
	"context"

	"github.com/goclust/goclust/engine/internal/backend/cpu"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/schedule/kvcache"
)

// cores does each operation at once, in the host's memory.
type cores struct {
	*cpu.Device
	experts []cpu.FeedForward
}

// NewCPU returns a Device that computes with so many threads.
func NewCPU(threads int) Device { return &cores{Device: cpu.New(threads)} }

func (c *cores) LoadMatrix(ctx context.Context, t checkpoint.Tensor, rows, cols interval.Range) (Matrix, error) {
	return c.Device.LoadMatrix(ctx, t, rows, cols)
}

func (*cores) Vector(_ context.Context, v []float32) ([]float32, error) { return v, nil }

func (*cores) NewPool(s kvcache.Shape) (*kvcache.Pool, error) { return kvcache.NewPool(s), nil }

func (c *cores) Project(x Rows, products Products) {
	own := make([]cpu.Product, 0, len(products))
	for i := range products {
		if p := &products[i]; p.Weights != nil {
			own = append(own, cpu.Product{Dst: p.Dst, Weights: p.Weights.(*cpu.Matrix)})
		}
	}
	c.Device.Project(x, own...)
}

func (c *cores) Gate(dst, x Rows, gate, up Matrix, gelu bool) {
	c.Device.Gate(dst, x, gate.(*cpu.Matrix), up.(*cpu.Matrix), gelu)
}

func (c *cores) Mix(_ context.Context, m *Mixture, experts []FeedForward, dst, x, scores Rows) error {
	c.experts = c.experts[:0]
	for _, e := range experts {
		c.experts = append(c.experts, cpu.FeedForward{Gate: e.Gate.(*cpu.Matrix), Up: e.Up.(*cpu.Matrix), Down: e.Down.(*cpu.Matrix)})
	}
	c.Device.Mix(m, c.experts, dst, x, scores)
	return nil
}

func (*cores) Finish(context.Context) error { return nil }

func (c *cores) Read(_ context.Context, vectors []float32, x Rows) error {
	c.Device.Read(vectors, x)
	return nil
}

func (*cores) Result(_ context.Context, x Rows) (Rows, error) { return x, nil }
