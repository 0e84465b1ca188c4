// Workers counts primes. Rank 0 hands each worker a range, and another as soon as
// it answers, so that faster hosts do more. Tasks and results are structs, which
// travel as they lie in memory.
//
//	go build -o workers ./examples/workers
//	goclust launch -n 4 ./workers
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/goclust/goclust/ranks"
)

const (
	tagTask ranks.Tag = iota
	tagResult
	tagStop
)

type task struct{ From, To int }

type result struct{ Count, Largest int }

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
	const limit = 1_000_000
	primes, err := primesBelow(ctx, c, limit)
	if err != nil {
		c.Revoke(err) // so that no other rank waits for this one
	} else if c.Rank() == 0 {
		fmt.Printf("%d primes lie below %d, and the largest is %d\n", primes.Count, limit, primes.Largest)
	}
	return c.Close(ctx) // after a failure, this returns it
}

// primesBelow gives its result on rank 0.
func primesBelow(ctx context.Context, c *ranks.Comm, limit int) (result, error) {
	switch {
	case c.Size() == 1:
		return search(task{0, limit}), nil
	case c.Rank() == 0:
		return lead(ctx, c, limit)
	}
	return result{}, work(ctx, c)
}

func lead(ctx context.Context, c *ranks.Comm, limit int) (total result, err error) {
	const step = 10_000
	r := make([]result, 1)
	for next, working := 0, c.Size()-1; working > 0; next += step {
		// A task may take long, and waiting for it is no stall.
		status, err := ranks.Recv(ranks.Idle(ctx), c, ranks.AnySource, tagResult, ranks.ViewOf(r))
		if err != nil {
			return total, err
		}
		total = result{total.Count + r[0].Count, max(total.Largest, r[0].Largest)}
		if next < limit {
			err = ranks.Send(ctx, c, status.Source, tagTask, ranks.ViewOf([]task{{next, min(next+step, limit)}}))
		} else {
			err = ranks.Send(ctx, c, status.Source, tagStop, ranks.ViewOf([]task{}))
			working--
		}
		if err != nil {
			return total, err
		}
	}
	return total, nil
}

// work asks for its first task with an empty result.
func work(ctx context.Context, c *ranks.Comm) error {
	t, r := make([]task, 1), make([]result, 1)
	for {
		status, err := ranks.SendRecv(ctx, c, 0, tagResult, ranks.ViewOf(r), 0, ranks.AnyTag, ranks.ViewOf(t))
		if err != nil || status.Tag == tagStop {
			return err
		}
		r[0] = search(t[0])
	}
}

func search(t task) (r result) {
	for n := max(t.From, 2); n < t.To; n++ {
		factor := 2
		for factor*factor <= n && n%factor != 0 {
			factor++
		}
		if factor*factor > n {
			r = result{r.Count + 1, n}
		}
	}
	return r
}
