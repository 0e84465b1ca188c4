package window

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/goclust/goclust/ranks"
)

// checkType has every call change the middle of three elements. Combining a and b by op gives ab.
func checkType[T comparable](ctx context.Context, c *ranks.Comm, a, b T, op ranks.Op, ab T) error {
	return using(ctx, c, 3, func(w *Window[T]) error {
		var zero T
		other, got := 1-c.Rank(), make([]T, 3)
		err := errors.Join(Put(ctx, w, other, 1, ranks.ViewOf([]T{a})), Accumulate(ctx, w, other, 1, ranks.ViewOf([]T{b}), op),
			Get(ctx, w, other, 0, ranks.ViewOf(got)), equal("the result", got, []T{zero, ab, zero}))
		missed, missErr := CompareAndSwap(ctx, w, other, 1, zero, b)
		swapped, swapErr := CompareAndSwap(ctx, w, other, 1, ab, a)
		err = errors.Join(err, missErr, swapErr, equal("what swaps found", []T{missed, swapped}, []T{ab, ab}))
		want := a
		if op == ranks.Sum {
			found, addErr := FetchAdd(ctx, w, other, 1, b)
			want, err = ab, errors.Join(err, addErr, equal("what FetchAdd found", found, a))
		}
		return errors.Join(err, Accumulate(ctx, w, other, 0, ranks.ViewOf([]T{a}), op), Put(ctx, w, other, 0, ranks.ViewOf([]T{b})),
			w.Fence(ctx), equal("Local", w.Local(), []T{b, want, zero}))
	})
}

func TestWindowsOfEveryKindOfElement(t *testing.T) {
	type celsius float32
	type point struct{ X, Y, Z float64 }
	type best = ranks.Located[float32]
	longest := [maxAtomic / 2]uint16{0: 1, maxAtomic/2 - 1: 2}
	onEachSetup(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		return errors.Join(
			checkType[complex64](ctx, c, 1+2i, 3+4i, ranks.Sum, 4+6i),
			checkType[complex64](ctx, c, 1+2i, 3+4i, ranks.Product, -5+10i),
			checkType[complex128](ctx, c, 1+2i, 3+4i, ranks.Sum, 4+6i),
			checkType[complex128](ctx, c, 1+2i, 3+4i, ranks.Product, -5+10i),
			checkType(ctx, c, false, true, ranks.Or, true),
			checkType[celsius](ctx, c, 1.5, 2, ranks.Sum, 3.5),
			checkType(ctx, c, [2]uint8{255, 1}, [2]uint8{2, 2}, ranks.Sum, [2]uint8{1, 3}),
			checkType(ctx, c, [3]uint8{255, 1, 5}, [3]uint8{2, 2, 2}, ranks.Sum, [3]uint8{1, 3, 7}),
			checkType(ctx, c, point{1, 5, 3}, point{4, 2, 6}, ranks.Min, point{1, 2, 3}),
			checkType(ctx, c, best{Value: 2, Index: 7}, best{Value: 2, Index: 3}, ranks.MaxLoc, best{Value: 2, Index: 3}),
			checkType(ctx, c, longest, longest, ranks.Sum, [maxAtomic / 2]uint16{0: 2, maxAtomic/2 - 1: 4}))
	})
}

func TestSwapsIgnorePadding(t *testing.T) {
	type padded struct {
		Flag bool
		Task int16
	}
	onEachSetup(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, 1, func(w *Window[padded]) error {
			bytesOf(&w.Local()[0])[1] = 99
			return errors.Join(w.Fence(ctx), errOf(CompareAndSwap(ctx, w, 1-c.Rank(), 0, padded{}, padded{true, 5})),
				errOf(CompareAndSwap(ctx, w, 1-c.Rank(), 0, padded{true, 4}, padded{})), w.Fence(ctx), equal("Local", w.Local(), "[{true 5}]"))
		})
	})
}

// All numbers of an element rise together, so a torn one would show.
func TestWideElementsChangeWhole(t *testing.T) {
	const rounds = 50
	type triple = [3]int64
	one := triple{1, 1, 1}
	for _, s := range []setup{inPairs, lending} {
		s.run(t, 4, func(ctx context.Context, c *ranks.Comm) error {
			return using(ctx, c, 1, func(w *Window[triple]) (err error) {
				for range rounds {
					seen, failure := FetchAdd(ctx, w, 0, 0, one)
					for failure == nil {
						err = errors.Join(err, equal("an element", seen, triple{seen[0], seen[0], seen[0]}))
						expected := seen
						if seen, failure = CompareAndSwap(ctx, w, 0, 0, seen, triple{seen[0] + 1, seen[1] + 1, seen[2] + 1}); seen == expected {
							break
						}
					}
					err = errors.Join(err, failure, Accumulate(ctx, w, 0, 0, ranks.ViewOf([]triple{one}), ranks.Sum))
				}
				err = errors.Join(err, w.Fence(ctx))
				sums, failure := FetchAdd(ctx, w, 0, 0, triple{})
				return errors.Join(err, failure, equal("the sums", sums, slices.Repeat([]int{3 * rounds * c.Size()}, 3)))
			})
		})
	}
}

func TestWhatATypeCannotDoIsRefused(t *testing.T) {
	type mixed struct {
		ID   int64
		Mass float64
	}
	type vast [maxAtomic + 1]byte
	first := ranks.NewOp("first", func(a, _ float64) float64 { return a })
	inPairs.run(t, 3, func(ctx context.Context, c *ranks.Comm) error {
		next := (c.Rank() + 1) % c.Size()
		return errors.Join(
			using(ctx, c, 1, func(w *Window[float64]) error {
				return errors.Join(expect(Accumulate(ctx, w, next, 0, []float64{1}, ranks.Mean), nil, "Mean", "use Sum"),
					expect(Accumulate(ctx, w, next, 0, []float64{1}, first), nil, `"first"`, "CompareAndSwap"),
					expect(Accumulate(ctx, w, next, 0, []float64{1}, ranks.MinLoc), nil, "use one of Sum, Product, Min, Max"))
			}),
			using(ctx, c, 1, func(w *Window[mixed]) error {
				return errors.Join(expect(Accumulate(ctx, w, next, 0, ranks.ViewOf([]mixed{{}}), ranks.Sum), nil, "use CompareAndSwap"),
					expect(errOf(FetchAdd(ctx, w, next, 0, mixed{})), nil, "cannot be added"),
					expect(Put(ctx, w, next, 0, []complex128{1}), nil, "one type"))
			}),
			using(ctx, c, 2, func(w *Window[vast]) error {
				last := []vast{{maxAtomic: 7}}
				return errors.Join(expect(Accumulate(ctx, w, next, 0, ranks.ViewOf(last), ranks.Sum), nil, "8192 bytes"),
					expect(errOf(CompareAndSwap(ctx, w, next, 0, vast{}, vast{})), nil, "8192 bytes"),
					Put(ctx, w, next, 1, ranks.ViewOf(last)), w.Fence(ctx), equal("the last byte", w.Local()[1][maxAtomic], 7))
			}))
	})
}

func TestRanksMustAgreeOnAStructsFields(t *testing.T) {
	overTCP.run(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 0 {
			return expect(errOf(New[struct{ X, Y float32 }](ctx, c, 1)), ranks.ErrMismatch, "X float32")
		}
		return expect(errOf(OverSlice(ctx, c, make([]struct{ Y, X float32 }, 1))), ranks.ErrMismatch, "X float32")
	})
}

func TestMemoryThatCannotBeAPartIsRefused(t *testing.T) {
	type named struct{ Name string }
	for words, create := range map[string]func(context.Context, *ranks.Comm) error{
		"named.Name": func(ctx context.Context, c *ranks.Comm) error { return errOf(New[named](ctx, c, 1)) },
		"address":    func(ctx context.Context, c *ranks.Comm) error { return errOf(OverSlice(ctx, c, []*int{nil})) },
		"one type": func(ctx context.Context, c *ranks.Comm) error {
			return errOf(Over[int](ctx, c, ranks.ViewOf([]int8{1})))
		},
		"has gaps": func(ctx context.Context, c *ranks.Comm) error {
			return errOf(Over[int](ctx, c, ranks.ViewOf(make([]int, 3)).Strided(2, 1, 2)))
		},
	} {
		oneHost.run(t, 2, func(ctx context.Context, c *ranks.Comm) error {
			if c.Rank() == 0 {
				return errors.Join(expect(create(ctx, c), nil, "NewWindow: ", words), expect(c.Close(ctx), ranks.ErrRevoked))
			}
			return errors.Join(expect(errOf(New[int](ctx, c, 1)), ranks.ErrRevoked, words), expect(c.Close(ctx), ranks.ErrRevoked))
		})
	}
}
