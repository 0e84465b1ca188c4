package collectives_test

import (
	"context"
	"fmt"
	"log"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

// Run alone, this is a job of one. Under "goclust launch -n 4" it prints [4 10].
func ExampleAllReduce() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	sums := []float32{1, float32(c.Rank() + 1)}
	if err := collectives.AllReduce(ctx, c, sums, sums, ranks.Sum); err != nil {
		log.Fatal(err)
	}
	if c.Rank() == 0 {
		fmt.Println(sums)
	}
	if err := c.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: [1 1]
}

// Ranks first share how much each has, and then the values themselves.
func ExampleAllGatherV() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	line := fmt.Appendf(nil, "hello from rank %d\n", c.Rank())
	lengths := make([]int64, c.Size())
	if err := collectives.AllGather(ctx, c, lengths, []int64{int64(len(line))}); err != nil {
		log.Fatal(err)
	}
	counts, total := make([]int, c.Size()), 0
	for rank, n := range lengths {
		counts[rank], total = int(n), total+int(n)
	}
	text := make([]byte, total)
	if err := collectives.AllGatherV(ctx, c, text, line, counts); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", text)
	if err := c.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: hello from rank 0
}

// Two sums travel while the program computes, and may be waited for in any order.
func ExampleStartAllReduce() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	gradients, samples := []float32{0.5, -1}, []int{32}
	averaging := collectives.StartAllReduce(c, gradients, gradients, ranks.Mean)
	counting := collectives.StartAllReduce(c, samples, samples, ranks.Sum)
	// Compute here, with anything but those two slices.
	for _, request := range []*ranks.Request{counting, averaging} {
		if _, err := request.Wait(ctx); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(gradients, samples)
	if err := c.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: [0.5 -1] [32]
}
