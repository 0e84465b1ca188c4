package gpu

import (
	"context"
	"time"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/accelerator"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

// Measure multiplies by a matrix of zeros, which takes as long as any other.
func (g *card) Measure(ctx context.Context, t dtype.Type, bytes int, duration time.Duration) (speed accelerator.Speed, err error) {
	const width, tokens, together = 2048, 128, 4
	p := g.newProcessor()
	defer p.Close()
	rows := max(1, bytes/t.RowBytes(width))
	m := p.newMatrix(t, rows, width)
	x, _ := p.NewRows(tokens, width)
	y, err := p.NewRows(tokens, rows)
	if err != nil {
		return speed, err
	}
	seconds := func(duration time.Duration, work func()) float64 {
		for runs, start := 1, time.Now(); ; runs++ {
			work()
			if took := time.Since(start); p.err != nil || took >= duration {
				return took.Seconds() / float64(runs)
			}
		}
	}
	product := func(tokens, times int) func() {
		return func() {
			for range times {
				p.Project(x.First(tokens), backend.Products{{Dst: y.First(tokens), Weights: m}})
			}
			_ = p.Finish(ctx) // p keeps the error
		}
	}
	speed.Read = float64(together*m.bytes) / seconds(duration, product(1, together))
	speed.Multiply = float64(tokens*width*rows) / seconds(duration, product(tokens, 1))
	vector := make([]float32, width)
	speed.Crossing = seconds(duration/8, func() {
		p.Begin()
		p.Write(x.First(1), vector)
		_, _ = p.Result(ctx, x.First(1))
	})
	return speed, p.err
}
