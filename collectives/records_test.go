package collectives_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

// splice keeps the first byte of a's records and the rest of b's, so it is wrong if a
// record is cut or the ranks are out of order.
func splice(size int) ranks.Op {
	return ranks.NewSliceOp("splice", func(dst, a, b []byte) {
		for at := 0; at < len(dst); at += size {
			first := a[at]
			copy(dst[at:at+size], b[at:])
			dst[at] = first
		}
	})
}

func TestRecordsReduceWholeAndInOrder(t *testing.T) {
	for size, count := range map[int]int{3: 0, 7: 30_001, 1<<20 + 1: 2} {
		op := splice(size)
		rankstest.Run(t, 3, nil, func(ctx context.Context, c *ranks.Comm) error {
			buf := bytes.Repeat([]byte{byte(c.Rank() + 1)}, size*count)
			records := ranks.Records(ranks.ViewOf(buf), size)
			var err error
			if c.Rank() == 0 {
				_, err = collectives.StartAllReduce(c, records, records, op).Wait(ctx)
			} else {
				err = collectives.AllReduce(ctx, c, records, records, op)
			}
			if err != nil {
				return err
			}
			want := append([]byte{1}, bytes.Repeat([]byte{3}, size-1)...)
			if records.Len() != count || !bytes.Equal(buf, bytes.Repeat(want, count)) {
				return fmt.Errorf("%d records of %d bytes are wrong", records.Len(), size)
			}
			return nil
		})
	}
}

func TestRecordsOfOtherSizesMismatch(t *testing.T) {
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		size := 3 + c.Rank()
		records := ranks.Records(ranks.ViewOf(make([]byte, size)), size)
		if err := collectives.AllGather(ctx, c, ranks.Records(ranks.ViewOf(make([]byte, 2*size)), size), records); !errors.Is(err, ranks.ErrMismatch) {
			t.Errorf("records of 3 and 4 bytes gave %v", err)
		}
		_ = c.Close(ctx) // it gives that error again
		return nil
	})
}

func TestExclusiveScanNeedsNoRoomOnRankZero(t *testing.T) {
	sum := ranks.NewCommutativeSliceOp("sum", func(dst, a, b []int32) {
		for i := range dst {
			dst[i] = a[i] + b[i]
		}
	})
	rankstest.Run(t, 3, nil, func(ctx context.Context, c *ranks.Comm) error {
		want := [][]int32{nil, {5, 0}, {10, 1}}[c.Rank()]
		dst := make([]int32, len(want))
		return errors.Join(collectives.ExclusiveScan(ctx, c, dst, []int32{5, int32(c.Rank())}, sum), same(dst, want))
	})
}

func TestSliceOpThatPanicsInTheBackgroundFailsEveryRank(t *testing.T) {
	op := ranks.NewSliceOp("faulty", func(_, _, _ []int32) { panic("no sum") })
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		buf := []int32{1}
		if _, err := collectives.StartAllReduce(c, buf, buf, op).Wait(ctx); err == nil || !strings.Contains(err.Error(), "no sum") {
			t.Errorf("rank %d got %v", c.Rank(), err)
		}
		_ = c.Close(ctx) // it gives that error again
		return nil
	})
}
