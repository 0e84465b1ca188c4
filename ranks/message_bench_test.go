package ranks_test

import (
	"context"
	"testing"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

// One goroutine plays both ranks, so this is the library's own work for a short
// message, without the way from one core to another. They take turns, since a rank
// that only sent could run out of credit, and wait for a receive that never comes.
func BenchmarkSendThenRecv(b *testing.B) {
	other := make(chan *ranks.Comm)
	rankstest.Run(b, 2, nil, func(ctx context.Context, c *ranks.Comm) (err error) {
		if c.Rank() == 1 {
			other <- c
			<-other
			return nil
		}
		defer close(other)
		sender, receiver, buf := c, <-other, make([]byte, 8)
		for b.Loop() {
			if err = ranks.Send(ctx, sender, receiver.Rank(), 0, buf); err == nil {
				_, err = ranks.Recv(ctx, receiver, sender.Rank(), 0, buf)
			}
			if err != nil {
				b.Fatal(err)
			}
			sender, receiver = receiver, sender
		}
		return nil
	})
}
