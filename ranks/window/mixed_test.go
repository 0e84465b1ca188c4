package window

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"github.com/goclust/goclust/internal/testkit/need"
	"github.com/goclust/goclust/ranks"
)

func TestNeighboursOfSeveralTypesChangeAtomicallyAtAnyOffset(t *testing.T) {
	const rounds, long = 30, mostShared
	onEachSetup(t, 4, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, 20+4*long, func(w *Window[Mixed]) (err error) {
			ones := slices.Repeat([]int32{1}, long)
			for range rounds {
				err = errors.Join(err, Accumulate(ctx, w, 0, 0, []int8{1}, ranks.Sum), Accumulate(ctx, w, 0, 1, []float64{0.5}, ranks.Sum),
					Accumulate(ctx, w, 0, 20, ones, ranks.Sum), Accumulate(ctx, w, 0, 20, ones[:1], ranks.Sum))
				for expected, found := int32(-1), int32(0); found != expected && err == nil; {
					expected = found
					found, err = CompareAndSwapAs(ctx, w, 0, 14, expected, expected+1)
				}
			}
			if err = errors.Join(err, w.Fence(ctx)); err != nil || c.Rank() != 0 {
				return err
			}
			part := w.Local()
			return equal("the values", []any{As[int8](part)[0], As[float64](part[1:])[0], As[int32](part[14:])[0], slices.Compact(As[int32](part[20:]))}, "[120 60 120 [240 120]]")
		})
	})
}

func TestAMixedPlaceMayCutThroughElements(t *testing.T) {
	onEachSetup(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, 16, func(w *Window[Mixed]) error {
			place, got := w.Part(1-c.Rank()).Blocks([]int{0, 3, 12}, []int{1, 4, 3}), make([]uint32, 2)
			return errors.Join(PutTo(ctx, place, []uint32{0xff, 0xffff}), AccumulateTo(ctx, place, []uint32{1, 1}, ranks.Sum),
				GetFrom(ctx, place, got), equal("the sums", got, []uint32{0x100, 0x10000}),
				expect(AccumulateTo(ctx, place.Indexed([]int{0, 0}), []int8{1, 1}, ranks.Sum), nil, "twice"),
				expect(Put(ctx, w, 0, 9, []float64{1}), nil, "outside"), expect(errOf(CompareAndSwapAs[int32](ctx, w, 0, 13, 0, 1)), nil, "outside"))
		})
	})
}

func TestRanksMustAgreeOnTheKindOfWindow(t *testing.T) {
	overTCP.run(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 0 {
			return errors.Join(expect(errOf(New[Mixed](ctx, c, 1)), ranks.ErrMismatch, "Mixed"), expect(errOf(New[Mixed](ctx, c, 1)), ranks.ErrMismatch))
		}
		return errors.Join(expect(errOf(New[byte](ctx, c, 1)), ranks.ErrMismatch, "uint8"), expect(errOf(NewDynamic(ctx, c)), ranks.ErrMismatch))
	})
}

func TestSharedPartsFollowEachOtherOnAnyLink(t *testing.T) {
	if runtime.GOOS != "linux" {
		need.Skip(t, "needs shared memory")
	}
	overTCP.run(t, 4, func(ctx context.Context, c *ranks.Comm) error {
		w, err := NewShared[int16](ctx, c, []int{1, 0, 3, 2}[c.Rank()])
		if err != nil {
			return err
		}
		err = errors.Join(Accumulate(ctx, w, 2, 0, []int16{1, 2, 3}, ranks.Sum), errOf(FetchAdd(ctx, w, 3, 0, 5)), errOf(FetchAdd(ctx, w, 0, 0, -1)), w.Fence(ctx))
		return errors.Join(err, equal("all parts", unsafe.Slice(&w.Mapped(0)[0], 6), "[-4 4 8 12 20 0]"), equal("the last", w.Mapped(3), "[20 0]"), w.Close(ctx))
	})
	inPairs.run(t, 3, func(ctx context.Context, c *ranks.Comm) error {
		err := expect(errOf(NewShared[int16](ctx, c, 1)), nil, "node1", "SplitByHost")
		return errors.Join(err, using(ctx, c, 1, func(w *Window[int16]) error { return equal("the mapping of rank 0", w.Mapped(0) != nil, c.Rank() < 2) }))
	})
}

func TestOnlyAttachedMemoryIsReached(t *testing.T) {
	oneHost.run(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		w, err := NewDynamic(ctx, c)
		if err != nil {
			return err
		}
		memory, other, theirs := make([]int64, 4), 1-c.Rank(), []int{0}
		all := ranks.ViewOf(memory)
		first, err := w.Attach(ctx, all.Slice(0, 1))
		err = errors.Join(err, errOf(w.Attach(ctx, all.Slice(3, 4))), errOf(w.Attach(ctx, all.Slice(1, 2))),
			expect(errOf(w.Attach(ctx, all.Slice(2, 4))), nil, "overlap"), expect(w.Detach(first+16), nil, "no attached memory"),
			errOf(ranks.SendRecv(ctx, c, other, 0, []int{first}, other, 0, theirs)))
		ends := w.Part(other).Slice(theirs[0], theirs[0]+32).Strided(2, 8, 24)
		err = errors.Join(err, Put(ctx, w, other, theirs[0], []int64{1, 2}), AccumulateTo(ctx, ends, []int64{10, 20}, ranks.Sum),
			w.Fence(ctx), equal("the memory", memory, "[11 2 0 20]"), w.Detach(first+24), w.Fence(ctx), errOf(ranks.SendRecv(ctx, c, other, 0, theirs[:0], other, 0, theirs[:0])))
		refusal := errors.Join(PutTo(ctx, ends, []int64{7, 7}), w.Flush(ctx))
		return errors.Join(err, expect(refusal, ranks.ErrRevoked, "not attached"), expect(w.Close(ctx), ranks.ErrRevoked), equal("the memory", memory, "[11 2 0 20]"))
	})
}
