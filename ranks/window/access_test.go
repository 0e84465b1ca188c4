package window

import (
	"bytes"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/ranks"
)

// edgeSizes returns the sizes around every threshold here and in the links, and
// around multiples of a page.
func edgeSizes() []int {
	edges := []int{
		word, frame.Block, len(scratch{}.before) * word, longPut, 1024 * 63,
		batchSize - 2*headerSize, batchSize - headerSize, 2 * (batchSize - 2*headerSize),
		128 << 10, 256 << 10, elem.CopyPiece, frame.MaxPayload, 2 * frame.MaxPayload,
	}
	for pages := 1; pages <= 17; pages++ {
		edges = append(edges, pages*4096)
	}
	sizes := []int{0, 1}
	for _, edge := range edges {
		sizes = append(sizes, edge-1, edge, edge+1)
	}
	slices.Sort(sizes)
	return slices.Compact(sizes)
}

func same(what string, got, want []byte) error {
	if bytes.Equal(got, want) {
		return nil
	}
	i := 0
	for got[i] == want[i] {
		i++
	}
	return fmt.Errorf("byte %d of %s is %d, want %d", i, what, got[i], want[i])
}

// Both ranks do the same to each other, so each knows what its own part holds.
func TestEverySizeArrivesWhole(t *testing.T) {
	sizes := edgeSizes()
	length := slices.Max(sizes) + 4099
	noise := make([]byte, 2*length)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	onEachSetup(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, length, func(w *Window[byte]) error {
			random, other := rand.New(rand.NewPCG(1, 2)), 1-c.Rank()
			model, buf := make([]byte, length), make([]byte, length)
			for _, size := range sizes {
				for _, at := range []int{random.IntN(4099), length - size} {
					first, second := noise[random.IntN(length):][:size], noise[random.IntN(length):][:size]
					subtle.XORBytes(model[at:], first, second)
					got, near := buf[:size], max(at-64, 0)
					copy(got, first)
					err := Put(ctx, w, other, at, got)
					clear(got) // it is the caller's again
					err = errors.Join(err, Get(ctx, w, other, at, got), same("Get", got, first),
						Accumulate(ctx, w, other, at, second, ranks.Xor), StartGet(ctx, w, other, at, got), w.Fence(ctx),
						same("StartGet", got, model[at:][:size]),
						same("Local", w.Local()[near:min(at+size+64, length)], model[near:min(at+size+64, length)]), w.Fence(ctx))
					if err != nil {
						return fmt.Errorf("%d bytes at %d: %w", size, at, err)
					}
				}
			}
			return same("all of Local", w.Local(), model)
		})
	})
}

func TestLongPartsAndOverlappingCopies(t *testing.T) {
	noise := make([]byte, maxPrefault+1)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(noise)
	inPairs.run(t, 3, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, len(noise), func(w *Window[byte]) (err error) {
			if c.Rank() != 0 {
				return nil
			}
			got := make([]byte, len(noise))
			for i, size := range []int{elem.CachedCopy - 1, elem.CachedCopy, elem.CachedCopy + 1, len(noise)} {
				src, dst := noise[len(noise)-size:], got[:size]
				for target := 1; target < 3; target++ {
					clear(dst)
					err = errors.Join(err, Put(ctx, w, target, 0, src), Get(ctx, w, target, 0, dst), same(fmt.Sprint("Get ", i), dst, src))
				}
			}
			own := w.Local()[:3*elem.CopyPiece]
			copy(own, noise)
			return errors.Join(err, Put(ctx, w, 0, 5, own), same("Local", w.Local()[5:][:len(own)], noise[:len(own)]))
		})
	})
}

func TestManyShortCallsKeepTheirOrder(t *testing.T) {
	const count = 3*maxAwaited + 1
	onEachSetup(t, 3, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, count, func(w *Window[int32]) (err error) {
			next := (c.Rank() + 1) % c.Size()
			got, want := make([]int32, count), make([]int32, count)
			for i := range want {
				want[i] = 3 * int32(i)
				err = errors.Join(err, Put(ctx, w, next, i, []int32{int32(i)}), Accumulate(ctx, w, next, i, []int32{3}, ranks.Product))
			}
			for i := range got {
				err = errors.Join(err, StartGet(ctx, w, next, i, got[i:i+1]))
			}
			return errors.Join(err, w.Flush(ctx, next, c.Rank()), equal("what came back", got, want))
		})
	})
}

func TestFlushShowsAPutToAThirdRank(t *testing.T) {
	onEachSetup(t, 3, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, longPut, func(w *Window[int64]) (err error) {
			for round := range int64(50) {
				got, length := []int64{0}, []int{1, longPut}[round%2]
				switch c.Rank() {
				case 0:
					err = errors.Join(err, Put(ctx, w, 2, 0, slices.Repeat([]int64{round}, length)), w.Flush(ctx), ranks.Send(ctx, c, 1, 0, got))
				case 1:
					err = errors.Join(err, errOf(ranks.Recv(ctx, c, 0, 0, got)), Get(ctx, w, 2, length-1, got), equal("the value", got[0], round))
				}
				err = errors.Join(err, w.Fence(ctx))
			}
			return err
		})
	})
}

func TestWrongArgumentsChangeNothing(t *testing.T) {
	const huge = 1<<63 - 1
	onEachSetup(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, 4, func(w *Window[float32]) error {
			two, other := []float32{1, 2}, 1-c.Rank()
			ended, cancel := context.WithCancel(ctx)
			cancel()
			err := errors.Join(
				expect(Put(ctx, w, other, 3, two), nil, "Put: 2 float32 at offset 3 lie outside", c.Member(other).String(), "has 4"),
				expect(Put(ctx, w, 2, 0, two), nil, "there is no rank 2"),
				expect(Get(ctx, w, -1, 0, two), nil, "there is no rank -1"),
				expect(w.Flush(ctx, 0, 2), nil, "Flush: there is no rank 2"),
				expect(Put(ctx, w, other, 0, []int32{1}), nil, "buffer is of int32 but the window of float32"),
				expect(Accumulate(ctx, w, other, 0, two, ranks.Xor), nil, "Xor does not apply to float32"),
				expect(Accumulate(ctx, w, other, 0, two, 0), nil, "Op(0) does not apply"),
				expect(Accumulate(ctx, w, c.Rank(), 1, w.Local()[:2], ranks.Sum), nil, "overlaps"),
				expect(Put(ended, w, other, 0, two), context.Canceled),
			)
			for _, at := range []int{-1, 4, 5, huge, huge/4 + 1, -huge - 1} {
				for _, got := range []error{
					Put(ctx, w, other, at, two), Get(ctx, w, other, at, two), StartGet(ctx, w, other, at, two), Accumulate(ctx, w, other, at, two, ranks.Sum),
					errOf(FetchAdd(ctx, w, other, at, 1)), errOf(CompareAndSwap(ctx, w, other, at, 0, 1)),
				} {
					err = errors.Join(err, expect(got, nil, "outside"))
				}
			}
			return errors.Join(err, w.Fence(ctx), equal("Local", w.Local(), "[0 0 0 0]"), equal("the buffer", two, "[1 2]"))
		})
	})
}
