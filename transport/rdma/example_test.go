package rdma_test

import (
	"context"
	"fmt"
	"log"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	_ "github.com/goclust/goclust/transport/rdma"
)

// The import adds the link. Registering a buffer that is used again and again
// lets the card read it in place.
func Example() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	gradient := make([]float32, 1<<20)
	release := ranks.Register(gradient)
	for step := range 3 {
		gradient[0] = float32(step)
		if err := collectives.AllReduce(ctx, c, gradient, gradient, ranks.Sum); err != nil {
			log.Fatal(err)
		}
	}
	release()
	fmt.Println(gradient[0])
	if err := c.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: 2
}
