//go:build linux && rdma

package rdma

import (
	"context"
	"errors"
	"testing"

	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/ranks"
)

// The model, which test/rdma/run.sh makes, is as wide as one of 7B.
func TestRDMADecodingSendsActivationsInPlace(t *testing.T) {
	const rowBytes, sums, steps = 4096 * 4, 2 * 2, 6
	inPair(t, false, func(ctx context.Context, c *ranks.Comm, l *link) error {
		m, err := engine.Load(ctx, c, "testdata/wide.gguf", &engine.Options{Split: "tensor", Threads: 1})
		if err != nil {
			return err
		}
		if c.Rank() > 0 {
			return errors.Join(m.Follow(ctx), m.Close(ctx))
		}
		out, in := l.copiedOut, l.copiedIn
		for _, err = range m.Generate(ctx, engine.Request{Tokens: []int32{1, 2, 3}, MaxTokens: steps, IgnoreEnd: true}) {
			if err != nil {
				return err
			}
		}
		// What arrives is copied only if it comes long before its receive, which depends on the machine.
		out, in = l.copiedOut-out, l.copiedIn-in
		t.Logf("%d sums of rows of %d B copied %d B to send and %d B to receive", steps*sums, rowBytes, out, in)
		if out >= rowBytes {
			t.Error("activations were copied")
		}
		return m.Close(ctx)
	})
}
