package window

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/goclust/goclust/ranks"
)

// arithmetic is the reference for one type, on small whole numbers.
type arithmetic[T ranks.Element] struct {
	from func(int) T
	ops  int // how many of reference apply
}

var reference = []struct {
	op    ranks.Op
	apply func(a, b int) int
}{
	{ranks.Sum, func(a, b int) int { return a + b }},
	{ranks.Product, func(a, b int) int { return a * b }},
	{ranks.Min, func(a, b int) int { return min(a, b) }},
	{ranks.Max, func(a, b int) int { return max(a, b) }},
	{ranks.And, func(a, b int) int { return a & b }},
	{ranks.Or, func(a, b int) int { return a | b }},
	{ranks.Xor, func(a, b int) int { return a ^ b }},
}

func plain[T ranks.Element](ops int) arithmetic[T] {
	return arithmetic[T]{func(n int) T { return T(n) }, ops}
}

func (a arithmetic[T]) check(ctx context.Context, c *ranks.Comm) error {
	const length = 601
	return using(ctx, c, length, func(w *Window[T]) (err error) {
		random, other := rand.New(rand.NewPCG(3, 4)), 1-c.Rank()
		for _, r := range reference[:a.ops] {
			at, end := 1+random.IntN(8), length-random.IntN(8)
			start, src, want, got := make([]T, length), make([]T, length), make([]T, length), make([]T, length)
			for i := range want {
				x, y := random.IntN(11), random.IntN(11)
				start[i], src[i], want[i] = a.from(x), a.from(y), a.from(x)
				if at <= i && i < end {
					want[i] = a.from(r.apply(x, y))
				}
			}
			err = errors.Join(err, Put(ctx, w, other, 0, ranks.ViewOf(start)), Accumulate(ctx, w, other, at, ranks.ViewOf(src[at:end]), r.op),
				Get(ctx, w, other, 0, ranks.ViewOf(got)), equal(fmt.Sprintf("%v of %T", r.op, got), got, want))
		}
		for at := length - 9; at < length; at++ { // every place in a word, and the end
			ones, got := slices.Repeat([]T{a.from(1)}, 10), make([]T, 10)
			err = errors.Join(err, Put(ctx, w, other, length-10, ranks.ViewOf(ones)))
			added, err1 := FetchAdd(ctx, w, other, at, a.from(2))
			missed, err2 := CompareAndSwap(ctx, w, other, at, a.from(1), a.from(9))
			swapped, err3 := CompareAndSwap(ctx, w, other, at, a.from(3), a.from(5))
			ones[at-length+10] = a.from(5)
			err = errors.Join(err, err1, err2, err3, equal("what was found", []T{added, missed, swapped}, []T{a.from(1), a.from(3), a.from(3)}),
				Get(ctx, w, other, length-10, ranks.ViewOf(got)), equal("what was left", got, ones))
		}
		return err
	})
}

func TestEveryTypeAndOperation(t *testing.T) {
	half := arithmetic[ranks.Float16]{func(n int) ranks.Float16 { return ranks.NewFloat16(float32(n)) }, 4}
	brain := arithmetic[ranks.BFloat16]{func(n int) ranks.BFloat16 { return ranks.NewBFloat16(float32(n)) }, 4}
	onEachSetup(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		return errors.Join(
			plain[int8](7).check(ctx, c), plain[int16](7).check(ctx, c), plain[int32](7).check(ctx, c), plain[int64](7).check(ctx, c),
			plain[uint8](7).check(ctx, c), plain[uint16](7).check(ctx, c), plain[uint32](7).check(ctx, c), plain[uint64](7).check(ctx, c),
			plain[float32](4).check(ctx, c), plain[float64](4).check(ctx, c), half.check(ctx, c), brain.check(ctx, c))
	})
}

func TestSumsWrapWithinTheirElementAndSwapsCompareBits(t *testing.T) {
	onEachSetup(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		other := 1 - c.Rank()
		return errors.Join(
			using(ctx, c, 3, func(w *Window[int8]) error {
				return errors.Join(errOf(FetchAdd(ctx, w, other, 1, -1)), errOf(FetchAdd(ctx, w, other, 1, -128)),
					errOf(CompareAndSwap(ctx, w, other, 0, 0, -5)), errOf(CompareAndSwap(ctx, w, other, 0, -5, -6)),
					w.Fence(ctx), equal("Local", w.Local(), "[-6 127 0]"))
			}),
			using(ctx, c, 2, func(w *Window[float64]) error {
				return errors.Join(errOf(CompareAndSwap(ctx, w, other, 0, math.Copysign(0, -1), 1)),
					errOf(CompareAndSwap(ctx, w, other, 1, 0, math.NaN())), errOf(CompareAndSwap(ctx, w, other, 1, math.NaN(), 2)),
					w.Fence(ctx), equal("Local", w.Local(), "[0 2]"))
			}))
	})
}

// contend has two goroutines of every rank add to the same elements of rank 0 in
// all three ways. Rank 0 goes on until the others have finished, as they are slower.
func contend[T ranks.Element](ctx context.Context, c *ranks.Comm) error {
	const length, rounds, workers = 5, 100, 2
	return using(ctx, c, length+1, func(w *Window[T]) error {
		ones := ranks.ViewOf(slices.Repeat([]T{1}, length))
		addThree := func() error {
			err := Accumulate(ctx, w, 0, 0, ones, ranks.Sum)
			for at := range length {
				seen, addErr := FetchAdd(ctx, w, 0, at, 1)
				for expected := seen + 1; addErr == nil; expected = seen {
					if seen, addErr = CompareAndSwap(ctx, w, 0, at, expected, expected+1); seen == expected {
						break
					}
				}
				err = errors.Join(err, addErr)
			}
			return err
		}
		var group errgroup.Group
		for range workers {
			group.Go(func() (err error) {
				for range rounds {
					err = errors.Join(err, addThree())
				}
				return errors.Join(err, errOf(FetchAdd(ctx, w, 0, length, 1)))
			})
		}
		var err error
		for finished := T(0); c.Rank() == 0 && err == nil && finished < T(workers*c.Size()); runtime.Gosched() {
			for at := range length { // adding 0 would undo the others if it were not atomic
				err = errors.Join(err, Accumulate(ctx, w, 0, at, ranks.ViewOf([]T{0}), ranks.Sum), errOf(FetchAdd(ctx, w, 0, at, 0)))
			}
			if err == nil {
				finished, err = FetchAdd(ctx, w, 0, length, 0)
			}
		}
		if err = errors.Join(err, group.Wait(), w.Fence(ctx)); err != nil || c.Rank() != 0 {
			return err
		}
		return equal("the sums", w.Local()[:length], slices.Repeat([]T{T(3 * rounds * workers * c.Size())}, length))
	})
}

func TestAtomicsHoldAmongLocalSharedAndRemoteOrigins(t *testing.T) {
	for _, l := range []setup{inPairs, lending} {
		l.run(t, 4, func(ctx context.Context, c *ranks.Comm) error {
			return errors.Join(contend[uint8](ctx, c), contend[int64](ctx, c), contend[float32](ctx, c))
		})
	}
}

// The kernel stands in for another rank, which gets in between it and the swap.
func TestCombineRedoesOnlyWordsThatChanged(t *testing.T) {
	memory, calls := make([]byte, 3*word), 0
	new(scratch).combine(memory, 3, slices.Repeat([]byte{1}, 2*word), nil, func(dst, a, b []byte) {
		for i := range dst {
			dst[i] = a[i] + b[i]
		}
		calls++
		if calls == 1 {
			memory[0], memory[4], memory[18], memory[19] = 10, 20, 30, 40
		}
	})
	err := errors.Join(equal("calls", calls, 3), equal("memory", memory, "[10 0 0 1 21 1 1 1 1 1 1 1 1 1 1 1 1 1 31 40 0 0 0 0]"))
	if err != nil {
		t.Error(err)
	}
}
