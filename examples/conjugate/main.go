// Conjugate solves a complex linear system by conjugate gradients. The matrix is that
// of a particle on a chain in a magnetic field: Hermitian, with three diagonals. Each
// rank holds a run of rows, and needs one value from each neighbour for a product.
//
//	go build -o conjugate ./examples/conjugate
//	goclust launch -n 4 ./conjugate
package main

import (
	"context"
	"fmt"
	"math/cmplx"
	"os"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

const (
	rows      = 10_000
	diagonal  = 2.05
	above     = -0.6 - 0.8i // and its conjugate below
	tolerance = 1e-24       // of the residual's squared length
)

func source(row int) complex128 { return complex(float64(row%7), float64(row)/rows) }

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
	first, end := c.Rank()*rows/c.Size(), (c.Rank()+1)*rows/c.Size()
	x, err := solve(ctx, c, first, end)
	if err == nil {
		err = printPeak(ctx, c, x, first)
	}
	if err != nil {
		c.Revoke(err) // so that no other rank waits for this one
	}
	return c.Close(ctx) // after a failure, this returns it
}

// solve returns the solution's rows from first up to end.
func solve(ctx context.Context, c *ranks.Comm, first, end int) ([]complex128, error) {
	n := end - first
	x, residual, product := make([]complex128, n), make([]complex128, n), make([]complex128, n)
	padded := make([]complex128, n+2) // with the neighbours' values at its ends
	direction := padded[1 : n+1]
	for i := range residual {
		residual[i] = source(first + i)
	}
	previous := complex128(1)
	for {
		length, err := dot(ctx, c, residual, residual)
		if err != nil || real(length) < tolerance {
			return x, err
		}
		for i := range direction {
			direction[i] = residual[i] + length/previous*direction[i]
		}
		if err := multiply(ctx, c, product, padded); err != nil {
			return nil, err
		}
		curvature, err := dot(ctx, c, direction, product)
		if err != nil {
			return nil, err
		}
		for i := range x {
			x[i] += length / curvature * direction[i]
			residual[i] -= length / curvature * product[i]
		}
		previous = length
	}
}

func multiply(ctx context.Context, c *ranks.Comm, product, padded []complex128) error {
	n, before, after := len(product), c.Rank()-1, c.Rank()+1
	if before < 0 {
		before = ranks.Nobody
	}
	if after == c.Size() {
		after = ranks.Nobody
	}
	if _, err := ranks.SendRecv(ctx, c, after, 0, padded[n:n+1], before, 0, padded[:1]); err != nil {
		return err
	}
	_, err := ranks.SendRecv(ctx, c, before, 0, padded[1:2], after, 0, padded[n+1:])
	for i := range product {
		product[i] = cmplx.Conj(above)*padded[i] + diagonal*padded[i+1] + above*padded[i+2]
	}
	return err
}

func dot(ctx context.Context, c *ranks.Comm, a, b []complex128) (complex128, error) {
	sum := []complex128{0}
	for i := range a {
		sum[0] += cmplx.Conj(a[i]) * b[i]
	}
	err := collectives.AllReduce(ctx, c, sum, sum, ranks.Sum)
	return sum[0], err
}

func printPeak(ctx context.Context, c *ranks.Comm, x []complex128, first int) error {
	peak := make([]ranks.Located[float64], 1)
	for i, value := range x {
		if size := cmplx.Abs(value); size > peak[0].Value {
			peak[0] = ranks.Located[float64]{Value: size, Index: first + i}
		}
	}
	err := collectives.Reduce(ctx, c, ranks.ViewOf(peak), ranks.ViewOf(peak), ranks.MaxLoc, 0)
	if err == nil && c.Rank() == 0 {
		fmt.Printf("the solution is largest in row %d, at %.6f\n", peak[0].Index, peak[0].Value)
	}
	return err
}
