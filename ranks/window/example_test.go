package window_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/window"
)

// Every rank adds its counts to a histogram on rank 0.
func Example() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	w, err := window.New[int64](ctx, c, 4)
	if err != nil {
		log.Fatal(err)
	}
	if err := window.Accumulate(ctx, w, 0, 0, []int64{3, 1, 4, 1}, ranks.Sum); err != nil {
		log.Fatal(err)
	}
	if err := w.Fence(ctx); err != nil {
		log.Fatal(err)
	}
	if c.Rank() == 0 {
		fmt.Println(w.Local())
	}
	if err := errors.Join(w.Close(ctx), c.Close(ctx)); err != nil {
		log.Fatal(err)
	}
	// Output: [3 1 4 1]
}

// Ranks draw tasks from a counter on rank 0, which works like any other rank.
func ExampleFetchAdd() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	counter, err := window.New[int64](ctx, c, 1)
	if err != nil {
		log.Fatal(err)
	}
	for {
		task, err := window.FetchAdd(ctx, counter, 0, 0, 1)
		if err != nil {
			log.Fatal(err)
		}
		if task >= 2 {
			break
		}
		fmt.Println("rank", c.Rank(), "does task", task)
	}
	if err := errors.Join(counter.Close(ctx), c.Close(ctx)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// rank 0 does task 0
	// rank 0 does task 1
}

// One call writes a patch of a matrix that lies in the program's own memory.
func ExamplePlace() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	matrix := make([]float64, 3*4)
	w, err := window.OverSlice(ctx, c, matrix)
	if err != nil {
		log.Fatal(err)
	}
	corner := w.Part((c.Rank()+1)%c.Size()).Patch([]int{3, 4}, []int{1, 2}, []int{2, 2})
	if err := window.PutTo(ctx, corner, []float64{1, 2, 3, 4}); err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(w.Close(ctx), c.Close(ctx)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(matrix[:4], matrix[4:8], matrix[8:])
	// Output: [0 0 0 0] [0 0 1 2] [0 0 3 4]
}
