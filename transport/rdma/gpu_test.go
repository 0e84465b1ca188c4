//go:build linux && rdma

package rdma

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/goclust/goclust/internal/testkit/softroce"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/window"
	"github.com/goclust/goclust/test/gputest"
)

// Rank 0's buffers are on a GPU, which is the test double, and rank 1's are registered.
func TestRDMAGPUBuffersLeaveFromTheStagingPool(t *testing.T) {
	softroce.Need(t)
	const n = 3<<18 + 5
	d, sent := gputest.Open(t, 0), gputest.Counting(7, n)
	src, dst, host := gputest.Upload(t, d, sent), gputest.Upload(t, d, make([]int32, n)), make([]int32, n)
	defer ranks.Register(host)()
	inPair(t, false, func(ctx context.Context, c *ranks.Comm, l *link) error {
		w, err := window.New[int32](ctx, c, n)
		if err != nil {
			return err
		}
		for _, count := range []int{4099, n, n} {
			if c.Rank() == 1 {
				err = cmp.Or(err, errOf(ranks.Recv(ctx, c, 0, 0, host)), ranks.Send(ctx, c, 0, 0, host[:count]))
				continue
			}
			before := l.copiedOut
			err = cmp.Or(err, ranks.Send(ctx, c, 1, 0, src.Slice(0, count)))
			if l.copiedOut-before >= lendFrom || l.made != 1 {
				t.Errorf("sending %d elements copied %d B, with %d registrations so far", count, l.copiedOut-before, l.made)
			}
			err = cmp.Or(err, errOf(ranks.Recv(ctx, c, 1, 0, dst)))
			if !slices.Equal(gputest.Download[int32](t, dst)[:count], sent[:count]) {
				err = cmp.Or(err, fmt.Errorf("%d elements came back changed", count))
			}
		}
		if c.Rank() == 0 { // a put by the card, between two calls that are not
			err = cmp.Or(err, window.Put(ctx, w, 1, 0, src), window.Put(ctx, w, 1, n-1, []int32{-1}), window.Get(ctx, w, 1, 0, dst))
			if !slices.Equal(gputest.Download[int32](t, dst), append(sent[:n-1:n-1], -1)) {
				err = cmp.Or(err, errors.New("the window is wrong"))
			}
		}
		return errors.Join(err, w.Close(ctx))
	})
}
