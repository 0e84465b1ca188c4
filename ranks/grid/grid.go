// Package grid arranges the ranks of a Comm in a Cartesian grid, and exchanges
// data between neighbours.
//
//	g, err := grid.New(ctx, c, []int{0, 0}, []bool{true, true})
//	ghosts, edges := grid.Faces(ranks.ViewOf(cells), []int{rows + 2, columns + 2}, 1)
//	err = grid.Exchange(ctx, g, ghosts, edges)
//
// Ranks keep their numbers, and fill the grid in row-major order.
package grid

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/ranks"
)

// Grid is the ranks of a Comm, each at a point of a box. It never changes, and
// holds nothing that needs closing.
type Grid struct {
	_        [0]func()
	comm     *ranks.Comm
	dims     []int
	periodic []bool

	digest     uint32 // of dims and periodic
	neighbours []int  // in the order of Exchange's buffers
}

// New is a collective of c that returns a grid with dims[i] ranks along dimension i.
// Lengths of 0 are chosen by [Dims]. Dimension i wraps around if periodic[i] is set,
// and none does if periodic is nil.
func New(ctx context.Context, c *ranks.Comm, dims []int, periodic []bool) (*Grid, error) {
	group := p2p.GroupOf(c)
	if periodic == nil {
		periodic = make([]bool, len(dims))
	}
	if len(periodic) != len(dims) {
		return nil, p2p.Reject(c, "grid.New", fmt.Errorf("periodic has %d entries and dims %d; give one for each dimension, or nil", len(periodic), len(dims)))
	}
	dims, err := Dims(c.Size(), dims)
	if err != nil {
		return nil, p2p.Reject(c, "grid.New", err)
	}
	g := arrange(c, dims, slices.Clone(periodic))
	if err := agree(ctx, c, frame.NewGrid, len(dims), g.digest); err != nil {
		return nil, group.Explain("grid.New", err)
	}
	return g, nil
}

// agree waits until every rank has asked for the same grid.
func agree(ctx context.Context, c *ranks.Comm, name frame.Collective, dimensions int, digest uint32) error {
	group := p2p.GroupOf(c)
	if t := group.Trace; t != nil {
		defer t.Collective(0).End()
	}
	turn, err := group.Begin(ctx, &frame.Call{Collective: name, Count: uint64(dimensions), Digest: digest})
	if err != nil {
		return err
	}
	defer turn.End()
	return turn.Barrier(ctx)
}

func checksum(values ...any) uint32 { return crc32.ChecksumIEEE(fmt.Appendln(nil, values...)) }

func arrange(c *ranks.Comm, dims []int, periodic []bool) *Grid {
	g := &Grid{comm: c, dims: dims, periodic: periodic, digest: checksum(dims, periodic)}
	for dim := range dims {
		below, above := g.Shift(dim, 1)
		g.neighbours = append(g.neighbours, below, above)
	}
	return g
}

// Comm returns the Comm whose ranks g arranges.
func (g *Grid) Comm() *ranks.Comm { return g.comm }

// Dims returns the number of ranks along each dimension.
func (g *Grid) Dims() []int { return slices.Clone(g.dims) }

// Periodic reports for each dimension whether it wraps around.
func (g *Grid) Periodic() []bool { return slices.Clone(g.periodic) }

// Coords returns where a rank lies. It panics if there is no such rank.
func (g *Grid) Coords(rank int) []int {
	if rank < 0 || rank >= g.comm.Size() {
		panic(fmt.Sprintf("grid: there is no rank %d; ranks run from 0 to %d", rank, g.comm.Size()-1))
	}
	coords := make([]int, len(g.dims))
	for dim, length := range slices.Backward(g.dims) {
		coords[dim], rank = rank%length, rank/length
	}
	return coords
}

// Rank returns the rank at a point, or [ranks.Nobody] if that lies beyond an edge
// that does not wrap around. It panics unless there is a coordinate for each dimension.
func (g *Grid) Rank(coords ...int) int {
	if len(coords) != len(g.dims) {
		panic(fmt.Sprintf("grid: %d coordinates name no point in %d dimensions", len(coords), len(g.dims)))
	}
	rank := 0
	for dim, length := range g.dims {
		x := coords[dim]
		if g.periodic[dim] {
			x = (x%length + length) % length
		}
		if x < 0 || x >= length {
			return ranks.Nobody
		}
		rank = rank*length + x
	}
	return rank
}

// Shift returns whom this rank receives from and sends to, if all move their data
// some steps along a dimension. Beyond an edge that is [ranks.Nobody]. It panics if
// there is no such dimension.
func (g *Grid) Shift(dim, steps int) (from, to int) {
	if err := g.checkDim(dim); err != nil {
		panic("grid: " + err.Error())
	}
	coords := g.Coords(g.comm.Rank())
	own := coords[dim]
	coords[dim] = own - steps
	from = g.Rank(coords...)
	coords[dim] = own + steps
	return from, g.Rank(coords...)
}

func (g *Grid) checkDim(dim int) error {
	if dim < 0 || dim >= len(g.dims) {
		return fmt.Errorf("there is no dimension %d; the grid has %d, numbered from 0", dim, len(g.dims))
	}
	return nil
}

// Sub is a collective that cuts g into smaller grids, which keep the given dimensions
// in the given order, and returns the one that holds this rank. In two dimensions,
// Sub(ctx, 1) is its row and Sub(ctx, 0) its column. The new grid has a new Comm,
// which the caller closes.
func (g *Grid) Sub(ctx context.Context, kept ...int) (*Grid, error) {
	c, group := g.comm, p2p.GroupOf(g.comm)
	if t := group.Trace; t != nil {
		defer t.Collective(0).End()
	}
	var dims []int
	var periodic []bool
	corner, key := g.Coords(c.Rank()), 0
	for i, dim := range kept {
		if err := g.checkDim(dim); err != nil {
			return nil, p2p.Reject(c, "Sub", err)
		}
		if slices.Contains(kept[:i], dim) {
			return nil, p2p.Reject(c, "Sub", fmt.Errorf("dimension %d is given twice; give each once", dim))
		}
		dims, periodic = append(dims, g.dims[dim]), append(periodic, g.periodic[dim])
		key, corner[dim] = key*g.dims[dim]+corner[dim], 0
	}
	if err := agree(ctx, c, frame.SubGrid, len(kept), checksum(g.digest, kept)); err != nil {
		return nil, group.Explain("Sub", err)
	}
	part, err := c.Split(ctx, g.Rank(corner...), key)
	if err != nil {
		return nil, err
	}
	return arrange(part, dims, periodic), nil
}
