package main

import (
	"context"
	"slices"
	"testing"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

func TestMatchesSerialSimulation(t *testing.T) {
	const total, steps = 300, 40
	for _, dims := range [][2]int{{1, 1}, {2, 1}, {3, 2}} {
		want := make([][]particle, dims[0]*dims[1])
		for id := range total {
			p := newParticle(id)
			for step := range 2 * steps {
				p.move(step % 2)
			}
			owner := p.cell(0, dims[0])*dims[1] + p.cell(1, dims[1])
			want[owner] = append(want[owner], p)
		}
		rankstest.Run(t, len(want), nil, func(ctx context.Context, c *ranks.Comm) error {
			got, err := simulate(ctx, c, total, steps)
			slices.SortFunc(got, func(a, b particle) int { return a.id - b.id })
			if err == nil && !slices.Equal(got, want[c.Rank()]) {
				t.Errorf("in a grid of %v, rank %d has %v, want %v", dims, c.Rank(), got, want[c.Rank()])
			}
			return err
		})
	}
}
