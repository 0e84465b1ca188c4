// Fft takes the two-dimensional Fourier transform of a matrix whose rows are shared
// among the ranks. Each transforms its rows, and after a transpose its columns.
//
//	go build -o fft ./examples/fft
//	goclust launch -n 4 ./fft
package main

import (
	"context"
	"fmt"
	"math"
	"math/bits"
	"math/cmplx"
	"os"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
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
	if err := findWave(ctx, c, 512); err != nil {
		c.Revoke(err) // so that no other rank waits for this one
	}
	return c.Close(ctx) // after a failure, this returns it
}

// findWave makes a plane wave, and prints where its transform peaks.
func findWave(ctx context.Context, c *ranks.Comm, n int) error {
	first, count := share(c, c.Rank(), n)
	rows := make([]complex128, count*n)
	for i := range rows {
		rows[i] = cmplx.Rect(1, 2*math.Pi*float64(300*(first+i/n)+7*(i%n))/float64(n))
	}
	if err := transform2D(ctx, c, rows, n); err != nil {
		return err
	}
	peak := []ranks.Located[float64]{{}}
	for i, x := range rows {
		if height := cmplx.Abs(x); height > peak[0].Value {
			peak[0].Value, peak[0].Index = height, first*n+i
		}
	}
	err := collectives.AllReduce(ctx, c, ranks.ViewOf(peak), ranks.ViewOf(peak), ranks.MaxLoc)
	if err == nil && c.Rank() == 0 {
		fmt.Printf("the peak is %.0f, at row %d and column %d\n", peak[0].Value, peak[0].Index/n, peak[0].Index%n)
	}
	return err
}

// share returns which of n rows a rank holds.
func share(c *ranks.Comm, rank, n int) (first, count int) {
	first = n * rank / c.Size()
	return first, n*(rank+1)/c.Size() - first
}

// transform2D replaces this rank's rows of an n by n matrix with those of its transform.
func transform2D(ctx context.Context, c *ranks.Comm, rows []complex128, n int) error {
	for range 2 {
		for at := 0; at < len(rows); at += n {
			transform(rows[at:][:n])
		}
		if err := transpose(ctx, c, rows, n); err != nil {
			return err
		}
	}
	return nil
}

func transpose(ctx context.Context, c *ranks.Comm, rows []complex128, n int) error {
	own := len(rows) / n
	columns := make([]complex128, len(rows))
	for i, x := range rows {
		columns[i%n*own+i/n] = x
	}
	// What comes from each rank is a piece of every row here.
	var counts, offsets, lengths []int
	for rank := range c.Size() {
		first, count := share(c, rank, n)
		counts = append(counts, own*count)
		for row := range own {
			offsets, lengths = append(offsets, row*n+first), append(lengths, count)
		}
	}
	pieces := ranks.ViewOf(rows).Blocks(offsets, lengths)
	return collectives.AllToAllV(ctx, c, pieces, ranks.ViewOf(columns), counts, counts)
}

// transform is the FFT of Cooley and Tukey, for a length that is a power of two.
func transform(x []complex128) {
	for i := range x {
		if j := int(bits.Reverse(uint(i)) >> bits.LeadingZeros(uint(len(x)-1))); i < j {
			x[i], x[j] = x[j], x[i]
		}
	}
	for half := 1; half < len(x); half *= 2 {
		for k := range half {
			twiddle := cmplx.Rect(1, -math.Pi*float64(k)/float64(half))
			for i := k; i < len(x); i += 2 * half {
				odd := twiddle * x[i+half]
				x[i], x[i+half] = x[i]+odd, x[i]-odd
			}
		}
	}
}
