// Member is a user's program, for tests of the ways to start one. Its ranks all
// exchange data, and rank 0 prints each rank's host and the link to it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

var (
	hosts    = flag.String("hosts", "", "start the ranks on the hosts in this file")
	patience = flag.Duration("patience", time.Minute, "how long to wait in Join")
	stay     = flag.Bool("stay", false, "keep the job open until rank 0's stdin ends")
	early    = flag.String("early", "", "the GOCLUST_RANK that exits before Join")
	crash    = flag.Int("crash", -1, "the rank that exits in the middle of the job")
	quit     = flag.Int("quit", -1, "the rank that revokes and closes first")
	compute  = flag.Duration("compute", 0, "how long rank 1 keeps its thread busy")
	late     = flag.Int("late", -1, "the rank that fails after Close")
)

func main() {
	flag.Parse()
	if *early != "" && *early == os.Getenv("GOCLUST_RANK") {
		os.Exit(0)
	}
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "member:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	joining, cancel := context.WithTimeout(ctx, *patience)
	c, err := ranks.Join(joining, &ranks.Config{Hosts: *hosts})
	cancel()
	if err != nil {
		return err
	}
	switch c.Rank() {
	case *quit:
		c.Revoke(errors.New("it has had enough"))
		_ = c.Close(ctx)
		time.Sleep(300 * time.Millisecond) // so that it is not the first to exit
		fallthrough
	case *crash:
		os.Exit(3)
	case 1:
		for start := time.Now(); time.Since(start) < *compute; {
		}
	}
	if err := work(ctx, c); err != nil {
		c.Revoke(err)
	}
	if err := c.Close(ctx); err != nil {
		return err
	}
	if c.Rank() == *late {
		fmt.Println("last words")
		os.Exit(3)
	}
	return nil
}

func work(ctx context.Context, c *ranks.Comm) error {
	const share = 100_000 // more than a relay holds at once
	sent, got := make([]int64, share*c.Size()), make([]int64, share*c.Size())
	for i := range sent {
		sent[i] = int64(i%share*c.Size() + c.Rank())
	}
	if err := collectives.AllToAll(ctx, c, got, sent); err != nil {
		return err
	}
	for i, n := range got {
		if n != int64(i%share*c.Size()+i/share) {
			return fmt.Errorf("element %d is %d", i, n)
		}
	}
	if err := collectives.Barrier(ctx, c); err != nil || c.Rank() != 0 {
		return err
	}
	var places, links []string
	for rank := range c.Size() {
		places = append(places, c.Member(rank).Host)
		if places[rank] != places[0] && !slices.Contains(links, c.Link(rank)) {
			links = append(links, c.Link(rank))
		}
	}
	fmt.Println(places, links)
	if *stay {
		_, _ = io.Copy(io.Discard, os.Stdin)
	}
	return nil
}
