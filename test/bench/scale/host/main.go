// Host runs some ranks of the job that scale measures, each as a goroutine.
//
//	host FIRST COUNT VICTIM...
//
// They join and sum. Then for each victim they wait in a barrier that it never enters,
// until it is lost, and shrink. Each prints a line when it is through a step.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

// sums is how many follow the first, which opens the links.
const sums = 5

func main() {
	var numbers []int
	for _, arg := range os.Args[1:] {
		n, err := strconv.Atoi(arg)
		if err != nil {
			log.Fatal(err)
		}
		numbers = append(numbers, n)
	}
	size, _ := strconv.Atoi(os.Getenv("SCALE_SIZE"))
	var wg sync.WaitGroup
	for rank := numbers[0]; rank < numbers[0]+numbers[1]; rank++ {
		wg.Go(func() {
			if err := run(context.Background(), rank, size, numbers[2:]); err != nil {
				fmt.Println("failed", "rank", rank, strings.ReplaceAll(err.Error(), "\n", " "))
			}
		})
	}
	wg.Wait()
}

func run(ctx context.Context, rank, size int, victims []int) error {
	c, err := ranks.Join(ctx, &ranks.Config{Rank: rank, Size: size, StallAfter: -1})
	if err != nil {
		return err
	}
	fmt.Println("joined")
	for i := range 1 + sums {
		sum := []int{rank}
		if err := collectives.AllReduce(ctx, c, sum, sum, ranks.Sum); err != nil {
			return err
		}
		if want := size * (size - 1) / 2; sum[0] != want {
			return fmt.Errorf("the sum is %d, not %d", sum[0], want)
		}
		if i == 0 {
			fmt.Println("linked")
		}
	}
	fmt.Println("summed")
	for _, victim := range victims {
		if err := collectives.Barrier(ctx, c); err != nil {
			return err
		}
		fmt.Println("waiting", victim)
		if rank == victim {
			time.Sleep(time.Hour)
		}
		err := collectives.Barrier(ctx, c)
		if !errors.Is(err, ranks.ErrRankLost) || !strings.Contains(err.Error(), fmt.Sprintf("Barrier: rank %d ", victim)) {
			return fmt.Errorf("want the loss of rank %d, and got: %w", victim, err)
		}
		fmt.Println("named", victim)
		if c, err = c.Shrink(ctx); err != nil {
			return err
		}
		fmt.Println("shrunk", victim)
	}
	if err := c.Close(ctx); err != nil {
		return err
	}
	fmt.Println("closed")
	return nil
}
