// Command rank times calls between two ranks, for the command in the folder above. It
// uses nothing that older checkouts lack, so that it builds against those too.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

const (
	// warmUp outlasts the first events of a trace, which are all kept.
	warmUp   = 400 * time.Millisecond
	caseTime = 100 * time.Millisecond // has one report in it
)

func main() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	if err := run(ctx, c); err != nil {
		c.Revoke(err)
	}
	if err := c.Close(ctx); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, c *ranks.Comm) error {
	pingPong := func(size int) func() error {
		buf, peer := make([]byte, size), 1-c.Rank()
		return func() (err error) {
			for turn := 0; turn < 2 && err == nil; turn++ {
				if turn == c.Rank() {
					err = ranks.Send(ctx, c, peer, 0, buf)
				} else {
					_, err = ranks.Recv(ctx, c, peer, 0, buf)
				}
			}
			return err
		}
	}
	allReduce := func(size int) func() error {
		dst, src := make([]float32, size/4), make([]float32, size/4)
		return func() error { return collectives.AllReduce(ctx, c, dst, src, ranks.Sum) }
	}
	if _, err := measure(ctx, c, pingPong(8), warmUp); err != nil {
		return err
	}
	for _, test := range []struct {
		name string
		once func() error
	}{
		{"round trip 8 B", pingPong(8)},
		{"round trip 16 KiB", pingPong(16 << 10)},
		{"round trip 1 MiB", pingPong(1 << 20)},
		{"allreduce 8 B", allReduce(8)},
		{"allreduce 16 KiB", allReduce(16 << 10)},
		{"allreduce 1 MiB", allReduce(1 << 20)},
	} {
		micros, err := measure(ctx, c, test.once, caseTime)
		if err != nil {
			return err
		}
		if c.Rank() == 0 {
			fmt.Printf("%s, %s\t%g\n", test.name, c.Link(1), micros)
		}
	}
	return nil
}

// measure returns the microseconds that once takes, over about that long.
func measure(ctx context.Context, c *ranks.Comm, once func() error, long time.Duration) (float64, error) {
	for count := []int{2}; ; {
		start := time.Now()
		for range count[0] {
			if err := once(); err != nil {
				return 0, err
			}
		}
		took := time.Since(start)
		micros := took.Seconds() * 1e6 / float64(count[0])
		switch {
		case took > long/2:
			count[0] = 0
		case took > long/50:
			count[0] = int(float64(count[0])*float64(long)/float64(took)) + 1
		default:
			count[0] *= 4
		}
		if err := collectives.Broadcast(ctx, c, count, 0); err != nil || count[0] == 0 {
			return micros, err
		}
	}
}
