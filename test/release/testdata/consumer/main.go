// Consumer is a user's program, in a module of its own.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/ranks"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		return err
	}
	sum := []float64{float64(c.Rank() + 1)}
	if err := collectives.AllReduce(ctx, c, sum, sum, ranks.Sum); err != nil {
		return err
	}
	m, err := engine.Load(ctx, c, os.Args[1], &engine.Options{Split: "pipeline", Threads: 1})
	if err != nil {
		return err
	}
	if c.Rank() != 0 {
		if err := m.Follow(ctx); err != nil {
			return err
		}
	}
	if err := m.Close(ctx); err != nil {
		return err
	}
	fmt.Printf("rank %d of %d has %v\n", c.Rank(), c.Size(), sum[0])
	return c.Close(ctx)
}
