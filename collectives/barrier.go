package collectives

import (
	"context"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/ranks"
)

// Barrier returns on no rank before every rank has called it.
func Barrier(ctx context.Context, c *ranks.Comm) error { return barrier(blocking(ctx, c)) }

// StartBarrier begins a [Barrier], which goes on in the background. Its Request is over
// on no rank before every rank has begun it.
func StartBarrier(c *ranks.Comm) *ranks.Request {
	by := starting(c)
	return by.started(barrier(by))
}

func barrier(by caller) error {
	var none elem.Span
	r, err := begin(by, &frame.Call{Collective: frame.Barrier}, &none, &none)
	if err != nil {
		return err
	}
	r.plan.Barrier()
	return r.execute(by, nil, nil)
}
