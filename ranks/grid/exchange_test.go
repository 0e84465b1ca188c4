package grid_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/grid"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/transport"
)

// cell is 12 bytes, so that some straddle frames. It says where it lies in the whole array.
type cell [3]int32

var unset = cell{-1, -1, -1}

// halo is one rank's block of an array, and what a serial program would find around it.
type halo struct {
	shape       []int
	cells, want []cell
}

func newHalo(g *grid.Grid, inside []int, width int) halo {
	h, total := halo{}, 1
	for _, length := range inside {
		h.shape, total = append(h.shape, length+2*width), total*(length+2*width)
	}
	coords, dims, periodic := g.Coords(g.Comm().Rank()), g.Dims(), g.Periodic()
	for i := range total {
		var at cell
		outside, exists := 0, true
		for dim, length := range slices.Backward(h.shape) {
			local, whole := i%length-width, dims[dim]*inside[dim]
			global := coords[dim]*inside[dim] + local
			if local < 0 || local >= inside[dim] {
				outside++
			}
			exists = exists && (periodic[dim] || global >= 0 && global < whole)
			at[dim], i = int32((global+whole)%whole), i/length
		}
		h.cells, h.want = append(h.cells, unset), append(h.want, unset)
		if outside == 0 {
			h.cells[len(h.cells)-1] = at
		}
		if outside <= 1 && exists {
			h.want[len(h.want)-1] = at
		}
	}
	return h
}

// tryHalos fills those of random grids, in which a block is up to longest cells across.
func tryHalos(longest [3]int) func(context.Context, *ranks.Comm) error {
	return func(ctx context.Context, c *ranks.Comm) error {
		random := rand.New(rand.NewPCG(1, uint64(c.Size())))
		for trial := range 6 {
			n, width := 1+trial%3, 1+random.IntN(2)
			g, err := grid.New(ctx, c, make([]int, n), periodicBy(random.IntN(8)|trial/3*7, n))
			if err != nil {
				return err
			}
			inside := make([]int, n)
			for dim := range inside {
				inside[dim] = width + random.IntN(longest[dim])
			}
			h := newHalo(g, inside, width)
			ghosts, edges := grid.Faces(ranks.ViewOf(h.cells), h.shape, width)
			if (trial+c.Rank())%2 == 0 {
				err = grid.Exchange(ctx, g, ghosts, edges)
			} else {
				err = errOf(grid.StartExchange(g, ghosts, edges).Wait(ctx))
			}
			if err != nil || !slices.Equal(h.cells, h.want) {
				return errors.Join(err, fmt.Errorf("the halo of %v in a grid of %v, periodic %v, is wrong", h.shape, g.Dims(), g.Periodic()))
			}
		}
		return nil
	}
}

func onEachLink(t *testing.T, sizes []int, f func(context.Context, *ranks.Comm) error) {
	for _, links := range [][]string{nil, {"tcp"}, {"mux"}} {
		for _, n := range sizes {
			t.Run(fmt.Sprint(links, n), func(t *testing.T) {
				rankstest.Run(t, n, &ranks.Config{Transport: transport.Config{Links: links}}, f)
			})
		}
	}
}

func TestHalosMatchSerialReference(t *testing.T) {
	onEachLink(t, []int{1, 2, 4, 6}, tryHalos([3]int{6, 6, 6}))
}

func TestLongHalosMatchSerialReference(t *testing.T) {
	onEachLink(t, []int{2}, tryHalos([3]int{1, 8000, 1}))
}

func TestExchangesOverlapWithOtherCalls(t *testing.T) {
	onSquare(t, func(ctx context.Context, g *grid.Grid) error {
		c, got, sum := g.Comm(), []int{0}, []int{1}
		requests := []*ranks.Request{ranks.StartRecv(c, ranks.AnySource, ranks.AnyTag, got)}
		var halos []halo
		for length := range 5 {
			h := newHalo(g, []int{2, 1 + length}, 1)
			ghosts, edges := grid.Faces(ranks.ViewOf(h.cells), h.shape, 1)
			halos, requests = append(halos, h), append(requests, grid.StartExchange(g, ghosts, edges))
		}
		err := errors.Join(collectives.AllReduce(ctx, c, sum, sum, ranks.Sum), ranks.Send(ctx, c, c.Rank()^1, 0, []int{7}))
		for _, r := range slices.Backward(requests) {
			err = errors.Join(err, errOf(r.Wait(ctx)))
		}
		for _, h := range halos {
			err = errors.Join(err, equal("cells", h.cells, h.want))
		}
		return errors.Join(err, equal("message and sum", []int{got[0], sum[0]}, []int{7, 4}))
	})
}
