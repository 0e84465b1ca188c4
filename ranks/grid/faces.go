package grid

import (
	"fmt"
	"slices"

	"github.com/goclust/goclust/ranks"
)

// Faces returns the buffers with which [Exchange] fills the halo of a block. The
// block is a row-major array of a shape, whose outermost width cells on every side
// are that halo. ghosts are its faces, without the corners, and edges are the cells
// just inside them.
//
// It panics if the block has another length than the shape, or its inside is
// thinner than its halo.
func Faces(block ranks.View, shape []int, width int) (ghosts, edges []ranks.View) {
	inside := make([]int, len(shape))
	for dim, length := range shape {
		if width < 0 || length < 3*width {
			panic(fmt.Sprintf("grid.Faces: a block of %v cannot hold a halo %d wide on each side, and as many cells between", shape, width))
		}
		inside[dim] = length - 2*width
	}
	face := func(dim, at int) ranks.View {
		start, size := slices.Repeat([]int{width}, len(shape)), slices.Clone(inside)
		start[dim], size[dim] = at, width
		return block.Patch(shape, start, size)
	}
	for dim, length := range shape {
		ghosts = append(ghosts, face(dim, 0), face(dim, length-width))
		edges = append(edges, face(dim, width), face(dim, length-2*width))
	}
	return ghosts, edges
}
