// Workers counts primes. Rank 0 hands each worker a range, and another as soon as
// it answers, so that faster hosts do more. Tasks and results are structs.
//
//	go build -o workers ./examples/workers
//	goclust launch -n 4 ./workers
package main

import (
	"context"
	"encoding/json"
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
	for next, working := 0, c.Size()-1; working > 0; next += step {
		var r result
		// A task may take long, and waiting for it is no stall.
		status, err := receive(ranks.Idle(ctx), c, ranks.AnySource, &r)
		if err != nil {
			return total, err
		}
		total = result{total.Count + r.Count, max(total.Largest, r.Largest)}
		if next < limit {
			err = send(ctx, c, status.Source, tagTask, task{next, min(next+step, limit)})
		} else {
			err = send(ctx, c, status.Source, tagStop, nil)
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
	var t task
	for r := (result{}); ; r = search(t) {
		if err := send(ctx, c, 0, tagResult, r); err != nil {
			return err
		}
		if status, err := receive(ctx, c, 0, &t); err != nil || status.Tag == tagStop {
			return err
		}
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

func send(ctx context.Context, c *ranks.Comm, to int, tag ranks.Tag, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return ranks.Send(ctx, c, to, tag, data)
}

func receive(ctx context.Context, c *ranks.Comm, from int, value any) (ranks.Status, error) {
	const longest = 1 << 10
	data, status, err := ranks.RecvNew[byte](ctx, c, from, ranks.AnyTag, longest)
	if err != nil {
		return status, err
	}
	return status, json.Unmarshal(data, value)
}
