package grid_test

import (
	"context"
	"fmt"
	"log"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/grid"
)

// Run alone, a rank is its own neighbour on every side.
func ExampleExchange() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	g, err := grid.New(ctx, c, []int{0, 0}, []bool{true, true})
	if err != nil {
		log.Fatal(err)
	}
	cells := []int{
		0, 0, 0, 0,
		0, 1, 2, 0,
		0, 3, 4, 0,
		0, 0, 0, 0,
	}
	ghosts, edges := grid.Faces(ranks.ViewOf(cells), []int{4, 4}, 1)
	if err := grid.Exchange(ctx, g, ghosts, edges); err != nil {
		log.Fatal(err)
	}
	fmt.Println(cells[:4], cells[4:8], cells[8:12], cells[12:], c.Close(ctx))
	// Output: [0 3 4 0] [2 1 2 1] [4 3 4 3] [0 1 2 0] <nil>
}
