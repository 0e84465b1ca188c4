// Particles moves particles over a unit square that wraps around. Each rank owns
// one cell of it, and hands those that cross an edge to its neighbour there.
//
//	go build -o particles ./examples/particles
//	goclust launch -n 6 ./particles
package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/grid"
)

type particle struct {
	id                 int
	position, velocity [2]float64
}

// newParticle returns one so slow that it skips no cell of a grid up to 100 wide.
func newParticle(id int) particle {
	random := rand.New(rand.NewPCG(1, uint64(id)))
	p := particle{id: id}
	for dim := range 2 {
		p.position[dim], p.velocity[dim] = random.Float64(), (random.Float64()-0.5)/50
	}
	return p
}

func (p *particle) move(dim int) { p.position[dim] = math.Mod(p.position[dim]+p.velocity[dim]+1, 1) }

// cell returns where p lies along a dimension of so many cells.
func (p *particle) cell(dim, cells int) int { return int(p.position[dim] * float64(cells)) }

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
	own, err := simulate(ctx, c, 10_000, 200)
	if err == nil {
		err = printCentre(ctx, c, own)
	}
	if err != nil {
		c.Revoke(err) // so that no other rank waits for this one
	}
	return c.Close(ctx) // after a failure, this returns it
}

// simulate returns the particles that end in this rank's cell.
func simulate(ctx context.Context, c *ranks.Comm, total, steps int) ([]particle, error) {
	g, err := grid.New(ctx, c, []int{0, 0}, []bool{true, true})
	if err != nil {
		return nil, err
	}
	var own []particle
	dims := g.Dims()
	for id := range total {
		if p := newParticle(id); g.Rank(p.cell(0, dims[0]), p.cell(1, dims[1])) == c.Rank() {
			own = append(own, p)
		}
	}
	for range steps {
		for dim := range 2 { // one after the other, so that a particle can cross a corner
			if own, err = moveAlong(ctx, g, dim, own); err != nil {
				return nil, err
			}
		}
	}
	return own, nil
}

func moveAlong(ctx context.Context, g *grid.Grid, dim int, own []particle) ([]particle, error) {
	cells, here := g.Dims()[dim], g.Coords(g.Comm().Rank())[dim]
	var staying []particle
	var leaving, arriving [4][]particle // by side: below and above, in each dimension
	for _, p := range own {
		p.move(dim)
		switch {
		case p.cell(dim, cells) == here:
			staying = append(staying, p)
		case p.velocity[dim] < 0:
			leaving[2*dim] = append(leaving[2*dim], p)
		default:
			leaving[2*dim+1] = append(leaving[2*dim+1], p)
		}
	}

	// Neighbours first tell each other how many to make room for.
	var dstCounts, srcCounts [4][]int
	for side := range leaving {
		dstCounts[side], srcCounts[side] = []int{0}, []int{len(leaving[side])}
	}
	if err := grid.Exchange(ctx, g, dstCounts[:], srcCounts[:]); err != nil {
		return nil, err
	}
	var dst, src [4]ranks.View
	for side := range leaving {
		arriving[side] = make([]particle, dstCounts[side][0])
		dst[side], src[side] = ranks.ViewOf(arriving[side]), ranks.ViewOf(leaving[side])
	}
	err := grid.Exchange(ctx, g, dst[:], src[:])
	return append(staying, slices.Concat(arriving[:]...)...), err
}

func printCentre(ctx context.Context, c *ranks.Comm, own []particle) error {
	sums := make([]float64, 3)
	for _, p := range own {
		sums[0], sums[1], sums[2] = sums[0]+p.position[0], sums[1]+p.position[1], sums[2]+1
	}
	err := collectives.Reduce(ctx, c, sums, sums, ranks.Sum, 0)
	if err == nil && c.Rank() == 0 {
		fmt.Printf("%.0f particles have their centre at %.6f, %.6f\n", sums[2], sums[0]/sums[2], sums[1]/sums[2])
	}
	return err
}
