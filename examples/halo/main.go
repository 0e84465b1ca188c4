// Halo lets heat spread through a square plate whose top edge is kept hot. The ranks
// form a grid, and each holds a tile. In every step it swaps the tile's outermost
// rows and columns with its neighbours, where they lie, while it computes the rest.
//
//	go build -o halo ./examples/halo
//	goclust launch -n 4 ./halo
package main

import (
	"context"
	"fmt"
	"math"
	"os"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/grid"
)

const (
	side      = 33   // cells along each edge
	hot       = 100  // degrees above the top row; beyond the other edges it is 0
	tolerance = 1e-3 // the plate has settled once no cell changes by more
)

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		return err
	}
	plate, steps, err := settle(ctx, c, tolerance)
	if err != nil {
		c.Revoke(err) // so that no other rank waits for this one
	} else if c.Rank() == 0 {
		fmt.Printf("after %d steps the centre is at %.6f degrees\n", steps, plate[len(plate)/2])
	}
	return c.Close(ctx) // after a failure, this returns it
}

// share returns the first row and column of a rank's part of the plate, and how many it has.
func share(g *grid.Grid, rank int) (start, size []int) {
	for dim, at := range g.Coords(rank) {
		first, end := side*at/g.Dims()[dim], side*(at+1)/g.Dims()[dim]
		start, size = append(start, first), append(size, end-first)
	}
	return start, size
}

// tile is a rank's cells, inside a halo of one cell that copies its neighbours'.
type tile struct {
	rows, columns int
	cells         []float64
	inside        ranks.View
	ghosts, edges []ranks.View // a row or a column for each side
}

func newTile(start, size []int) *tile {
	shape := []int{size[0] + 2, size[1] + 2}
	t := &tile{rows: size[0], columns: size[1], cells: make([]float64, shape[0]*shape[1])}
	all := ranks.ViewOf(t.cells)
	t.inside = all.Patch(shape, []int{1, 1}, size)
	t.ghosts, t.edges = grid.Faces(all, shape, 1)
	if start[0] == 0 { // with no neighbour there, this part of the halo never changes
		for x := range shape[1] {
			t.cells[x] = hot
		}
	}
	return t
}

// settle returns the steps that the plate takes and, on rank 0, all its cells.
func settle(ctx context.Context, c *ranks.Comm, tolerance float64) (plate []float64, steps int, err error) {
	g, err := grid.New(ctx, c, []int{0, 0}, nil)
	if err != nil {
		return nil, 0, err
	}
	if g.Dims()[0] > side {
		return nil, 0, fmt.Errorf("the plate has %d rows, and the grid %d; use another number of ranks", side, g.Dims()[0])
	}
	old, next := newTile(share(g, c.Rank())), newTile(share(g, c.Rank()))
	for change := []float64{hot}; change[0] > tolerance; steps++ {
		if change[0], err = step(ctx, g, next, old); err != nil {
			return nil, 0, err
		}
		if err := collectives.AllReduce(ctx, c, change, change, ranks.Max); err != nil {
			return nil, 0, err
		}
		old, next = next, old
	}
	plate, err = collect(ctx, g, old)
	return plate, steps, err
}

// step computes next from old, and returns the greatest change.
func step(ctx context.Context, g *grid.Grid, next, old *tile) (change float64, err error) {
	exchange := grid.StartExchange(g, old.ghosts, old.edges)
	for y := 2; y < old.rows; y++ { // these need no halo
		change = max(change, average(next, old, y, 2, old.columns-1))
	}
	if _, err := exchange.Wait(ctx); err != nil {
		return 0, err
	}
	for y := 2; y < old.rows; y++ {
		change = max(change, average(next, old, y, 1, 1), average(next, old, y, old.columns, old.columns))
	}
	return max(change, average(next, old, 1, 1, old.columns), average(next, old, old.rows, 1, old.columns)), nil
}

// average sets the cells of a row, from one column to another, to the mean of their
// four neighbours, and returns the greatest change.
func average(next, old *tile, y, first, last int) (change float64) {
	width := old.columns + 2
	for i := y*width + first; i <= y*width+last; i++ {
		next.cells[i] = (old.cells[i-width] + old.cells[i+width] + old.cells[i-1] + old.cells[i+1]) / 4
		change = max(change, math.Abs(next.cells[i]-old.cells[i]))
	}
	return change
}

// collect has rank 0 receive each tile straight into its patch of the plate.
func collect(ctx context.Context, g *grid.Grid, t *tile) (plate []float64, err error) {
	c := g.Comm()
	sending := ranks.StartSend(c, 0, 0, t.inside)
	if c.Rank() == 0 {
		plate = make([]float64, side*side)
		for rank := range c.Size() {
			start, size := share(g, rank)
			if _, err := ranks.Recv(ctx, c, rank, 0, ranks.ViewOf(plate).Patch([]int{side, side}, start, size)); err != nil {
				return nil, err
			}
		}
	}
	_, err = sending.Wait(ctx)
	return plate, err
}
