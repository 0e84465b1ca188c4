package window

import (
	"context"
	"errors"
	"testing"

	"github.com/goclust/goclust/ranks"
)

func TestAPatternChoosesAPlace(t *testing.T) {
	backwards, err1 := ranks.Consecutive(1).Repeat(5, -2)
	forwards, err2 := ranks.Consecutive(1).Repeat(5, 2)
	both, err3 := ranks.JoinPatterns(backwards.Shift(9), forwards)
	if err := errors.Join(err1, err2, err3); err != nil {
		t.Fatal(err)
	}
	onEachSetup(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, 11, func(w *Window[int]) error {
			part, got := w.Part(1-c.Rank()), make([]int, 5)
			values := []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}
			return errors.Join(PutTo(ctx, part.Select(both.Shift(1)), values), AccumulateTo(ctx, part.Select(both.Shift(1)), values, ranks.Sum),
				GetFrom(ctx, part.Select(backwards.Shift(10)), got), equal("Get", got, "[2 4 6 8 10]"),
				expect(GetFrom(ctx, part.Select(backwards), got), nil, "Select", "from element -8"),
				w.Fence(ctx), equal("Local", w.Local(), "[0 12 10 14 8 16 6 18 4 20 2]"))
		})
	})
}
