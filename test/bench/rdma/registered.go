package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/window"
	"github.com/goclust/goclust/test/bench/internal/figure"
	_ "github.com/goclust/goclust/transport/rdma"
)

// timeRegistered is a rank that times the long cases of "goclust bench comm" on
// registered buffers, which is what perftest has.
func timeRegistered(ctx context.Context) error {
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		return err
	}
	buf := bytes.Repeat([]byte{1}, 4*mib)
	defer ranks.Register(buf)()
	w, err := window.New[byte](ctx, c, mib)
	if err != nil {
		return err
	}
	put := func() error {
		if c.Rank() == 1 {
			return nil
		}
		return cmp.Or(window.Put(ctx, w, 1, 0, buf[:mib]), w.Flush(ctx, 1))
	}
	send := func() error { return ranks.Send(ctx, c, 1-c.Rank(), 0, buf) }
	receive := func() error {
		_, err := ranks.Recv(ctx, c, 1-c.Rank(), 0, buf)
		return err
	}
	pingPong := []func() error{send, receive}
	if c.Rank() == 1 {
		pingPong = []func() error{receive, send}
	}
	return cmp.Or(report(ctx, c, "put", mib, 15, put), report(ctx, c, "pingpong", 4*mib, 3, pingPong...), w.Close(ctx), c.Close(ctx))
}

// report has rank 0 print the median time of a step, after a run that warms up.
func report(ctx context.Context, c *ranks.Comm, op string, size, runs int, steps ...func() error) error {
	var micros []float64
	for range 1 + runs {
		if err := collectives.Barrier(ctx, c); err != nil {
			return err
		}
		start := time.Now()
		for _, step := range steps {
			if err := step(); err != nil {
				return err
			}
		}
		micros = append(micros, time.Since(start).Seconds()*1e6/float64(len(steps)))
	}
	if c.Rank() != 0 {
		return nil
	}
	return json.NewEncoder(os.Stdout).Encode(timing{op, size, figure.Median(micros[1:])})
}
