package main

import (
	"context"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

// byDefinition sums every term of the transform.
func byDefinition(matrix []complex128, n int) []complex128 {
	sums := make([]complex128, len(matrix))
	for k := range sums {
		for i, x := range matrix {
			sums[k] += x * cmplx.Rect(1, -2*math.Pi*float64(k/n*(i/n)+k%n*(i%n))/float64(n))
		}
	}
	return sums
}

func TestMatchesSerialTransform(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for size, n := range map[int]int{1: 8, 3: 16, 4: 16, 5: 4} { // the last leaves a rank no rows
		matrix := make([]complex128, n*n)
		for i := range matrix {
			matrix[i] = complex(random.NormFloat64(), random.NormFloat64())
		}
		want := byDefinition(matrix, n)
		rankstest.Run(t, size, nil, func(ctx context.Context, c *ranks.Comm) error {
			first, count := share(c, c.Rank(), n)
			return transform2D(ctx, c, matrix[first*n:][:count*n], n)
		})
		if !slices.EqualFunc(matrix, want, func(a, b complex128) bool { return cmplx.Abs(a-b) < 1e-10 }) {
			t.Errorf("%d ranks give %v, want %v", size, matrix, want)
		}
	}
}
