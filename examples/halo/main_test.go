package main

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

// serial returns the plate after some steps.
func serial(steps int) (plate []float64) {
	var old, next [side + 2][side + 2]float64
	for x := range old[0] {
		old[0][x], next[0][x] = hot, hot
	}
	for range steps {
		for y := 1; y <= side; y++ {
			for x := 1; x <= side; x++ {
				next[y][x] = (old[y-1][x] + old[y+1][x] + old[y][x-1] + old[y][x+1]) / 4
			}
		}
		old = next
	}
	for y := 1; y <= side; y++ {
		plate = append(plate, old[y][1:side+1]...)
	}
	return plate
}

func TestAnyGridGivesTheSerialPlate(t *testing.T) {
	for _, n := range []int{1, 3, 4, 9} {
		rankstest.Run(t, n, nil, func(ctx context.Context, c *ranks.Comm) error {
			plate, steps, err := settle(ctx, c, 0.5)
			if err == nil && c.Rank() == 0 && (steps < side || !slices.Equal(plate, serial(steps))) {
				return fmt.Errorf("%d ranks have another plate after %d steps", n, steps)
			}
			return err
		})
	}
}
