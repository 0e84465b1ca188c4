package window

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/goclust/goclust/ranks"
)

func TestViewsWithGapsAtAnOffset(t *testing.T) {
	onEachSetup(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, 5, func(w *Window[int]) error {
			other, got, started := 1-c.Rank(), make([]int, 5), make([]int, 3)
			odd := ranks.ViewOf([]int{1, 2, 3, 4, 5}).Strided(3, 1, 2)
			return errors.Join(Put(ctx, w, other, 1, odd), Accumulate(ctx, w, other, 2, odd, ranks.Sum),
				Get(ctx, w, other, 1, ranks.ViewOf(got).Strided(2, 2, 3)), equal("Get", got, "[1 4 0 8 5]"),
				StartGet(ctx, w, other, 3, ranks.ViewOf(started).Indexed([]int{2, 0})), w.Fence(ctx),
				equal("StartGet", started, "[5 0 8]"), equal("Local", w.Local(), "[0 1 4 8 5]"))
		})
	})
}

// The patch takes more than a frame, and an element lies across the two.
func TestAPatchOfAThousandRows(t *testing.T) {
	const rows, columns, width = 1024, 100, 90
	src, want := make([][3]int32, rows*columns), make([][3]int32, rows*columns)
	for i := range src {
		src[i] = [3]int32{int32(i), 1, int32(-i)}
		if i%columns < width {
			want[i+columns-width] = [3]int32{int32(2 * i), 2, int32(-2 * i)}
		}
	}
	shape, size := []int{rows, columns}, []int{rows, width}
	left, right := []int{0, 0}, []int{0, columns - width}
	for _, s := range []setup{oneHost, overTCP, overMux, lending} {
		s.run(t, 2, func(ctx context.Context, c *ranks.Comm) error {
			return using(ctx, c, rows*columns, func(w *Window[[3]int32]) error {
				if c.Rank() == 1 {
					return errors.Join(w.Fence(ctx), equal(s.name+": whether the part is right", slices.Equal(w.Local(), want), true))
				}
				got := make([][3]int32, rows*columns)
				place, from := w.Part(1).Patch(shape, right, size), ranks.ViewOf(src).Patch(shape, left, size)
				return errors.Join(PutTo(ctx, place, from), AccumulateTo(ctx, place, from, ranks.Sum),
					GetFrom(ctx, place, ranks.ViewOf(got).Patch(shape, right, size)),
					equal(s.name+": whether the get is right", slices.Equal(got, want), true), w.Fence(ctx))
			})
		})
	}
}

func TestARankMovesElementsWithinItsOwnPart(t *testing.T) {
	onEachSetup(t, 1, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, 4, func(w *Window[int]) error {
			copy(w.Local(), []int{1, 2, 3, 4})
			all, even := ranks.ViewOf(w.Local()), w.Part(0).Strided(2, 1, 2)
			return errors.Join(PutTo(ctx, w.Part(0).Indexed([]int{3, 2, 1, 0}), all), equal("the reverse", w.Local(), "[4 3 2 1]"),
				AccumulateTo(ctx, even, all.Indexed([]int{1, 3}), ranks.Sum), equal("the sums", w.Local(), "[7 3 3 1]"),
				expect(AccumulateTo(ctx, even, all.Slice(1, 3), ranks.Sum), nil, "overlaps"))
		})
	})
}

// There are more shapes than a target keeps, and two whose encodings take several batches.
func TestKeptPlacesOutnumberTheSlots(t *testing.T) {
	const length = batchSize
	overTCP.run(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, length, func(w *Window[int]) error {
			copy(w.Local(), upTo(length))
			random := rand.New(rand.NewPCG(5, 6))
			lists := [][]int{random.Perm(length), random.Perm(length)}
			for i := range shapeSlots + 2 {
				lists = append(lists, []int{9, 0, 20 + i})
			}
			var places []Place
			var got [][]int
			for _, list := range lists {
				places = append(places, w.Part(1-c.Rank()).Indexed(list))
			}
			err, turns := w.Fence(ctx), slices.Concat(upTo(len(lists)), []int{1, 0, 0, 5, 5}, random.Perm(len(lists)))
			for turn, i := range turns {
				got = append(got, make([]int, len(lists[i])))
				err = errors.Join(err, StartGetFrom(ctx, places[i], got[turn]))
			}
			err = errors.Join(err, w.Flush(ctx))
			for turn, i := range turns {
				err = errors.Join(err, equal("whether a get is right", slices.Equal(got[turn], lists[i]), true))
			}
			return err
		})
	})
}

func TestWrongPlacesChangeNothing(t *testing.T) {
	onEachSetup(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, 6, func(w *Window[int]) error {
			other, two := 1-c.Rank(), []int{1, 2}
			part, twice := w.Part(other), []int{1, 1}
			err := errors.Join(
				expect(PutTo(ctx, part.Indexed(twice), two), nil, "PutTo: ", "twice", "AccumulateTo"),
				expect(Get(ctx, w, other, 0, ranks.ViewOf(two).Indexed(twice)), nil, "Get: ", "twice"),
				expect(PutTo(ctx, part.Slice(0, 2), []int8{1, 2}), nil, "one type"),
				expect(Put(ctx, w, other, 5, ranks.ViewOf(make([]int, 3)).Strided(2, 1, 2)), nil, "2 int64 at offset 5 lie outside"))
			for words, place := range map[string]Place{
				"has 2 elements but the Place 6":              part,
				"no rank 2":                                   w.Part(2).Slice(0, 2),
				"begin with Window.Part":                      Place{}.Slice(0, 2),
				"[5:7] is out of range":                       part.Slice(5, 7).Slice(0, 2),
				"ends at element 7":                           part.Strided(2, 1, 6),
				"indices[1] is 3, but there are 3":            part.Strided(3, 1, 2).Indexed([]int{0, 3}),
				"Blocks does not fit the part of rank":        part.Blocks([]int{5}, []int{2}),
				"the shape holds 8 elements, but there are 6": part.Patch([]int{2, 4}, []int{0, 0}, []int{2, 1}),
			} {
				for _, got := range []error{
					PutTo(ctx, place, two), GetFrom(ctx, place, two), StartGetFrom(ctx, place, two), AccumulateTo(ctx, place, two, ranks.Sum),
				} {
					err = errors.Join(err, expect(got, nil, words))
				}
			}
			return errors.Join(err, PutTo(ctx, part.Strided(0, 1, 2), two[:0]), w.Fence(ctx),
				equal("Local", w.Local(), make([]int, 6)), equal("the buffer", two, "[1 2]"))
		})
	})
}

func TestCallsOnNobodyDoNothing(t *testing.T) {
	onEachSetup(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, 2, func(w *Window[int]) error {
			const none = ranks.Nobody
			two, place := []int{1, 2}, w.Part(none).Slice(7, 90).Strided(2, 1, 9)
			added, addErr := FetchAdd(ctx, w, none, 7, 1)
			swapped, swapErr := CompareAndSwap(ctx, w, none, 7, 3, 4)
			return errors.Join(addErr, swapErr, Put(ctx, w, none, 7, two), Get(ctx, w, none, 7, two), StartGet(ctx, w, none, 7, two),
				Accumulate(ctx, w, none, 7, two, ranks.Sum), PutTo(ctx, place, two), GetFrom(ctx, place, two), StartGetFrom(ctx, place, two),
				AccumulateTo(ctx, place, two, ranks.Sum), w.Flush(ctx, none), w.Flush(ctx, 0, none), w.Fence(ctx),
				equal("all", []any{added, swapped, w.Len(none), place.Len(), two, w.Local()}, "[0 0 0 0 [1 2] [0 0]]"))
		})
	})
}
