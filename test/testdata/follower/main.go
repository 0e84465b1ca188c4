// Follower is a rank other than 0 of an engine.Group that a test leads. SIGTERM makes it
// leave. With arguments, it instead loads those models each by itself on the one Comm.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/ranks"
)

var memory = flag.Int64("memory", 0, "the most bytes to use")

func main() {
	flag.Parse()
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	follow := followGroup
	if flag.NArg() > 0 {
		follow = followEach
	}
	if err := errors.Join(follow(ctx, c), c.Close(ctx)); err != nil {
		log.Fatal(err)
	}
}

func followGroup(ctx context.Context, c *ranks.Comm) error {
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	g, err := engine.NewGroup(ctx, c, &engine.Options{Threads: 1, Memory: *memory})
	if err != nil {
		return err
	}
	go func() {
		<-terminated
		if err := g.Leave(ctx); err != nil {
			log.Fatal(err)
		}
	}()
	return errors.Join(g.Follow(ctx), g.Close(ctx))
}

func followEach(ctx context.Context, c *ranks.Comm) (err error) {
	results := make(chan error, flag.NArg())
	for _, name := range flag.Args() {
		m, err := engine.Load(ctx, c, name, &engine.Options{Threads: 1})
		if err != nil {
			return err
		}
		go func() { results <- errors.Join(m.Follow(ctx), m.Close(ctx)) }()
	}
	for range flag.NArg() {
		err = errors.Join(err, <-results)
	}
	return err
}
