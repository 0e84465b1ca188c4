// Rank is the job whose start is measured. It joins and closes. Given any argument,
// it also checks an allreduce, and prints its rank and its peak memory in KiB.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/internal/sys/machine"
	"github.com/goclust/goclust/ranks"
)

func main() {
	ctx, empty := context.Background(), len(os.Args) == 1
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	if !empty {
		sum, n := []int64{int64(c.Rank())}, int64(c.Size())
		if err := collectives.AllReduce(ctx, c, sum, sum, ranks.Sum); err != nil || sum[0] != n*(n-1)/2 {
			log.Fatalf("the allreduce gave %d, %v", sum[0], err)
		}
	}
	if err := c.Close(ctx); err != nil {
		log.Fatal(err)
	}
	if !empty {
		fmt.Println(c.Rank(), machine.PeakResident()>>10)
	}
}
