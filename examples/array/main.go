// Array squares a matrix that is spread over the ranks, in the style of Global
// Arrays. A rank gets the patches that it needs, wherever they lie, and adds their
// product to the result. Their owners take no part in that.
//
//	go build -o array ./examples/array
//	goclust launch -n 4 ./array
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/goclust/goclust/ranks"
)

const (
	side   = 100 // of the matrix
	block  = 40  // the side of the patches that are multiplied
	blocks = (side + block - 1) / block
)

var whole = patch{size: [2]int{side, side}}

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
	result, err := square(ctx, c)
	if err != nil {
		c.Revoke(err) // so that no other rank waits for this one
	} else if c.Rank() == 0 {
		var trace float64
		for i := range side {
			trace += result[i*side+i]
		}
		fmt.Println("the trace of the square is", trace)
	}
	return c.Close(ctx) // after a failure, this returns it
}

// cell is the matrix.
func cell(row, column int) float64 { return float64((7*row + column*column) % 11) }

func blockAt(y, x int) patch {
	return whole.meet(patch{[2]int{y * block, x * block}, [2]int{block, block}})
}

// square returns the result on rank 0.
func square(ctx context.Context, c *ranks.Comm) (result []float64, err error) {
	a, err := newArray(ctx, c, side, side)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, a.Close(ctx)) }()
	product, err := newArray(ctx, c, side, side)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, product.Close(ctx)) }()

	for task := c.Rank(); task < blocks*blocks && err == nil; task += c.Size() {
		p := blockAt(task/blocks, task%blocks)
		cells := make([]float64, p.len())
		for i := range cells {
			cells[i] = cell(p.start[0]+i/p.size[1], p.start[1]+i%p.size[1])
		}
		err = a.put(ctx, p, cells)
	}
	err = errors.Join(err, a.Fence(ctx))
	for task := c.Rank(); task < blocks*blocks*blocks && err == nil; task += c.Size() {
		err = addProduct(ctx, product, a, task/blocks/blocks, task/blocks%blocks, task%blocks)
	}
	if err = errors.Join(err, product.Fence(ctx)); err != nil || c.Rank() != 0 {
		return nil, err
	}
	return product.get(ctx, whole)
}

// addProduct adds block (y, k) of a times its block (k, x) to block (y, x) of product.
func addProduct(ctx context.Context, product, a array, y, x, k int) error {
	left, err := a.get(ctx, blockAt(y, k))
	if err != nil {
		return err
	}
	right, err := a.get(ctx, blockAt(k, x))
	if err != nil {
		return err
	}
	p, inner := blockAt(y, x), blockAt(y, k).size[1]
	cells, columns := make([]float64, p.len()), p.size[1]
	for i := range cells {
		for j := range inner {
			cells[i] += left[i/columns*inner+j] * right[j*columns+i%columns]
		}
	}
	return product.add(ctx, p, cells)
}
