// Sort puts a million keys in order across the ranks, by sample sort: ranks agree
// on where to cut the range of keys, and one all-to-all brings each key to the
// rank whose part it falls in.
//
//	go build -o sort ./examples/sort
//	goclust launch -n 4 ./sort
package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

const total = 1_000_000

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
	var keys []uint64
	for i := c.Rank(); i < total; i += c.Size() {
		keys = append(keys, rand.NewPCG(1, uint64(i)).Uint64())
	}
	if keys, err = sampleSort(ctx, c, keys); err == nil {
		err = printMedian(ctx, c, keys)
	}
	if err != nil {
		c.Revoke(err) // so that no other rank waits for this one
	}
	return c.Close(ctx) // after a failure, this returns it
}

// sampleSort returns this rank's part of all the ranks' keys in order.
func sampleSort(ctx context.Context, c *ranks.Comm, keys []uint64) ([]uint64, error) {
	slices.Sort(keys)
	n := c.Size()
	samples := make([]uint64, n*n)
	own := samples[c.Rank()*n:][:n]
	for i := 0; i < n && len(keys) > 0; i++ {
		own[i] = keys[i*len(keys)/n]
	}
	if err := collectives.AllGather(ctx, c, samples, own); err != nil {
		return nil, err
	}
	slices.Sort(samples)

	// Every nth sample is the first key of a part.
	leaving := make([]int, n)
	for rank, rest := n-1, keys; rank >= 0; rank-- {
		cut := 0
		if rank > 0 {
			cut, _ = slices.BinarySearch(rest, samples[rank*n+n/2])
		}
		leaving[rank], rest = len(rest)-cut, rest[:cut]
	}
	part, _, err := collectives.AllToAllNew(ctx, c, keys, leaving, total)
	slices.Sort(part)
	return part, err
}

// printMedian finds where this rank's part lies in the whole.
func printMedian(ctx context.Context, c *ranks.Comm, part []uint64) error {
	start := []int{0}
	if err := collectives.ExclusiveScan(ctx, c, start, []int{len(part)}, ranks.Sum); err != nil {
		return err
	}
	if i := total/2 - start[0]; i >= 0 && i < len(part) {
		fmt.Printf("the median of %d keys is %d\n", total, part[i])
	}
	return nil
}
