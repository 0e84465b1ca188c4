package main

import (
	"context"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/window"
)

// patch is a rectangle of an array: rows, then columns.
type patch struct{ start, size [2]int }

func (p patch) len() int { return p.size[0] * p.size[1] }

// meet returns what p and q have in common.
func (p patch) meet(q patch) (both patch) {
	for axis := range 2 {
		both.start[axis] = max(p.start[axis], q.start[axis])
		both.size[axis] = max(min(p.start[axis]+p.size[axis], q.start[axis]+q.size[axis])-both.start[axis], 0)
	}
	return both
}

// within returns the arguments of a Patch that chooses p from the cells of outer.
func (p patch) within(outer patch) (shape, start, size []int) {
	return outer.size[:], []int{p.start[0] - outer.start[0], p.start[1] - outer.start[1]}, p.size[:]
}

// array is a matrix of which each rank holds a tile, and any rank can reach any patch.
type array struct {
	*window.Window[float64]
	tiles []patch // by rank
}

// newArray is a collective that makes a matrix of zeros.
func newArray(ctx context.Context, c *ranks.Comm, rows, columns int) (a array, err error) {
	across := 1
	for n := 2; n*n <= c.Size(); n++ {
		if c.Size()%n == 0 {
			across = n
		}
	}
	down := c.Size() / across
	for rank := range c.Size() {
		y, x := rank/across, rank%across
		top, left := rows*y/down, columns*x/across
		a.tiles = append(a.tiles, patch{[2]int{top, left}, [2]int{rows*(y+1)/down - top, columns*(x+1)/across - left}})
	}
	a.Window, err = window.New[float64](ctx, c, a.tiles[c.Rank()].len())
	return a, err
}

// each makes one call for each rank that holds some of p, whose values are in cells.
func (a array) each(ctx context.Context, p patch, cells []float64, call func(context.Context, window.Place, ranks.View) error) error {
	for rank, tile := range a.tiles {
		if both := p.meet(tile); both.len() > 0 {
			there, here := a.Part(rank).Patch(both.within(tile)), ranks.ViewOf(cells).Patch(both.within(p))
			if err := call(ctx, there, here); err != nil {
				return err
			}
		}
	}
	return nil
}

// put sets a patch. Others see it after a Fence.
func (a array) put(ctx context.Context, p patch, cells []float64) error {
	return a.each(ctx, p, cells, window.PutTo)
}

// add adds to a patch, atomically for each cell. Others see it after a Fence.
func (a array) add(ctx context.Context, p patch, cells []float64) error {
	return a.each(ctx, p, cells, func(ctx context.Context, there window.Place, here ranks.View) error {
		return window.AccumulateTo(ctx, there, here, ranks.Sum)
	})
}

// get reads a patch from all its ranks at once.
func (a array) get(ctx context.Context, p patch) ([]float64, error) {
	cells := make([]float64, p.len())
	if err := a.each(ctx, p, cells, window.StartGetFrom); err != nil {
		return nil, err
	}
	return cells, a.Flush(ctx)
}
