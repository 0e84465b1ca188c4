package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/goclust/goclust/engine/internal/cluster/group"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
)

// Callers come, leave and ask for statistics at random, with little memory,
// until the model is closed under them.
func TestCrowdGetsItsOwnTexts(t *testing.T) {
	path, requests := longModel(t, 0), branching(6)
	want := continueAlone(t, path, requests)
	for size, split := range map[int]string{2: "tensor", 5: "pipeline"} {
		onPlan(t, size, path, split, func(p *plan.Plan) {
			limitPages(p, 256, 5)
			for i := range p.Shares {
				p.Shares[i].Overlap = true
			}
		}, func(ctx context.Context, m *Model) error {
			m.speculation.Most = 4
			var crowd errgroup.Group
			finished := make(chan struct{}, 1000)
			for seed := range uint64(6) {
				crowd.Go(func() error {
					defer func() { finished <- struct{}{} }()
					for rng := rand.New(rand.NewPCG(seed, 0)); ; {
						i, patience := rng.IntN(len(requests)), time.Hour
						if rng.IntN(2) == 0 {
							patience = time.Duration(rng.IntN(20)) * time.Millisecond
						}
						brief, cancel := context.WithTimeout(ctx, patience)
						got, err := collect(brief, m, requests[i])
						m.Stats(brief)
						cancel()
						switch {
						case !slices.Equal(got.IDs, want[i][:len(got.IDs)]):
							return fmt.Errorf("%s: got %v, and alone %v", split, got.IDs, want[i])
						case errors.Is(err, group.ErrClosed):
							return nil
						case err == nil:
							finished <- struct{}{}
						case !errors.Is(err, context.DeadlineExceeded):
							return err
						}
					}
				})
			}
			for range 6 {
				<-finished
			}
			return errors.Join(m.Close(ctx), crowd.Wait())
		})
	}
}
