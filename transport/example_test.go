package transport_test

import (
	"context"
	"fmt"
	"log"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/transport"
)

// Between hosts, this job uses only TCP, on ports that a firewall leaves open.
func ExampleConfig() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, &ranks.Config{Transport: transport.Config{
		Links: []string{"shm", "tcp"},
		Ports: "7000-7099",
	}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("rank", c.Rank(), "of", c.Size())
	if err := c.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: rank 0 of 1
}
