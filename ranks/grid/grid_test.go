package grid_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/grid"
	"github.com/goclust/goclust/ranks/rankstest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// periodicBy makes dimension i periodic if bit i of wraps is set.
func periodicBy(wraps, n int) []bool {
	periodic := make([]bool, n)
	for dim := range periodic {
		periodic[dim] = wraps>>dim&1 == 1
	}
	return periodic
}

func equal(what string, got, want any) error {
	if g, w := fmt.Sprint(got), fmt.Sprint(want); g != w {
		return fmt.Errorf("%s: got %s, want %s", what, g, w)
	}
	return nil
}

func says(err error, words string) error {
	if err == nil || !strings.Contains(err.Error(), words) {
		return fmt.Errorf("got %q, want an error with %q", fmt.Sprint(err), words)
	}
	return nil
}

func TestDims(t *testing.T) {
	for _, c := range []struct {
		size int
		dims []int
		want string
	}{
		{6, []int{0, 0}, "[3 2]"},
		{7, []int{0, 0}, "[7 1]"},
		{6, []int{0, 3, 0}, "[2 3 1]"},
		{72, []int{0, 0}, "[9 8]"},
		{1728, []int{0, 0, 0}, "[12 12 12]"},
		{1, nil, "[]"},
		{7, []int{0, 3, 0}, "7 ranks do not fill a grid of [0 3 0]"},
		{8, []int{2, 2}, "8 ranks do not fill"},
		{4, []int{-2, 0}, "dims[0] is -2"},
		{0, []int{0}, "cannot have 0 ranks"},
	} {
		if dims, err := grid.Dims(c.size, c.dims); !strings.Contains(fmt.Sprint(dims, err), c.want) {
			t.Errorf("Dims(%d, %v) is %v, %v; want %s", c.size, c.dims, dims, err, c.want)
		}
	}
}

func TestCoordinatesShiftsAndSubgrids(t *testing.T) {
	rankstest.Run(t, 12, nil, func(ctx context.Context, c *ranks.Comm) error {
		g, err := grid.New(ctx, c, []int{2, 0, 0}, []bool{false, true, false})
		if err != nil {
			return err
		}
		x, y, z := c.Rank()/6, c.Rank()/2%3, c.Rank()%2
		left, right := g.Shift(1, 4)
		below, above := g.Shift(0, 1)
		sub, err := g.Sub(ctx, 2, 1)
		if err != nil {
			return err
		}
		members := make([]int, sub.Comm().Size())
		return errors.Join(
			equal("dims", g.Dims(), []int{2, 3, 2}),
			equal("coords", g.Coords(c.Rank()), []int{x, y, z}),
			equal("ranks", []int{g.Rank(x, y-6, z), g.Rank(x, y, 2)}, []int{c.Rank(), ranks.Nobody}),
			equal("wrapped shift", []int{left, right}, []int{x*6 + (y+2)%3*2 + z, x*6 + (y+1)%3*2 + z}),
			equal("shift", []int{below, above}, [][]int{{ranks.Nobody, c.Rank() + 6}, {c.Rank() - 6, ranks.Nobody}}[x]),
			equal("subgrid", []any{sub.Dims(), sub.Periodic(), sub.Coords(sub.Comm().Rank())}, "[[2 3] [false true] "+fmt.Sprint([]int{z, y})+"]"),
			collectives.AllGather(ctx, sub.Comm(), members, []int{c.Rank() - 6*x}),
			equal("its members", members, []int{0, 2, 4, 1, 3, 5}),
			sub.Comm().Close(ctx))
	})
}

// onSquare gives f a periodic grid of 2 by 2.
func onSquare(t *testing.T, f func(ctx context.Context, g *grid.Grid) error) {
	t.Helper()
	var ready sync.WaitGroup // so that a failure in f does not reach a rank that is still in New
	ready.Add(4)
	rankstest.Run(t, 4, nil, func(ctx context.Context, c *ranks.Comm) error {
		g, err := grid.New(ctx, c, []int{2, 2}, []bool{true, true})
		ready.Done()
		if err != nil {
			return err
		}
		ready.Wait()
		return f(ctx, g)
	})
}

func buffers[T any](lengths ...int) (views []ranks.View) {
	for _, length := range lengths {
		views = append(views, ranks.ViewOf(make([]T, length)))
	}
	return views
}

func ones() []ranks.View { return buffers[int32](1, 1, 1, 1) }

func errOf[T any](_ T, err error) error { return err }

// Rank 3 makes the odd call, and the others exchange. All must hear of it.
func TestMistakesAreNamedOnEveryRank(t *testing.T) {
	type mistake = func(ctx context.Context, g *grid.Grid) error
	exchange := func(dst, src []ranks.View) mistake {
		return func(ctx context.Context, g *grid.Grid) error { return grid.Exchange(ctx, g, dst, src) }
	}
	start := func(dst, src []ranks.View) mistake {
		return func(ctx context.Context, g *grid.Grid) error { return errOf(grid.StartExchange(g, dst, src).Wait(ctx)) }
	}
	newGrid := func(dims []int, periodic ...bool) mistake {
		return func(ctx context.Context, g *grid.Grid) error { return errOf(grid.New(ctx, g.Comm(), dims, periodic)) }
	}
	sub := func(kept ...int) mistake {
		return func(ctx context.Context, g *grid.Grid) error { return errOf(g.Sub(ctx, kept...)) }
	}
	shared, matrix := ones(), ranks.ViewOf(make([]int32, 9))
	for words, odd := range map[string]mistake{
		"to receive 2 of them":        exchange(buffers[int32](1, 2, 1, 1), ones()),
		"to send 3 elements":          start(ones(), buffers[int32](1, 1, 3, 1)),
		"(float32, on the grid":       exchange(buffers[float32](1, 1, 1, 1), buffers[float32](1, 1, 1, 1)),
		"give all one type":           exchange(ones(), buffers[int8](1, 1, 1, 1)),
		"give 4 of each":              start(ones()[:2], ones()),
		"dst[0] overlaps src[0]":      exchange(shared, shared),
		"dst[0] overlaps dst[2]":      exchange([]ranks.View{matrix.Slice(0, 3), {}, matrix.Strided(3, 1, 3), {}}, ones()),
		"names an element twice":      exchange([]ranks.View{matrix.Indexed([]int{1, 1}), {}, {}, {}}, ones()),
		"called grid.New":             newGrid([]int{4}),
		"do not fill a grid of [3 0]": newGrid([]int{3, 0}),
		"periodic has 1 entries":      newGrid([]int{0, 0}, true),
		"there is no dimension 2":     sub(2),
		"dimension 1 is given twice":  sub(1, 1),
	} {
		onSquare(t, func(ctx context.Context, g *grid.Grid) error {
			call := exchange(ones(), ones())
			if g.Comm().Rank() == 3 {
				call = odd
			}
			return says(errors.Join(call(ctx, g), g.Comm().Close(ctx)), words)
		})
	}
}

func TestRanksMustAgreeOnTheGrid(t *testing.T) {
	for _, call := range []func(ctx context.Context, g *grid.Grid, odd int) error{
		func(ctx context.Context, g *grid.Grid, odd int) error {
			return errOf(grid.New(ctx, g.Comm(), []int{0, 0}, periodicBy(odd, 2)))
		},
		func(ctx context.Context, g *grid.Grid, odd int) error { return errOf(g.Sub(ctx, odd)) },
		func(ctx context.Context, g *grid.Grid, odd int) error {
			other, err := grid.New(ctx, g.Comm(), []int{4, 1}, nil)
			if err != nil {
				return err
			}
			return grid.Exchange(ctx, []*grid.Grid{g, other}[odd], ones(), ones())
		},
	} {
		rankstest.Run(t, 4, nil, func(ctx context.Context, c *ranks.Comm) error {
			g, err := grid.New(ctx, c, []int{2, 2}, nil)
			if err == nil {
				err = call(ctx, g, c.Rank()/3)
			}
			if err = errors.Join(err, c.Close(ctx)); !errors.Is(err, ranks.ErrMismatch) {
				return fmt.Errorf("got %q, want a mismatch", fmt.Sprint(err))
			}
			return nil
		})
	}
}

func TestImpossibleQuestionsPanic(t *testing.T) {
	onSquare(t, func(_ context.Context, g *grid.Grid) error {
		block := ranks.ViewOf(make([]int8, 20))
		for words, ask := range map[string]func(){
			"no rank 4":       func() { g.Coords(4) },
			"1 coordinates":   func() { g.Rank(0) },
			"no dimension -1": func() { g.Shift(-1, 1) },
			"a halo 2 wide":   func() { grid.Faces(block, []int{4, 5}, 2) },
			"Patch: ":         func() { grid.Faces(block, []int{4, 4}, 1) },
		} {
			func() {
				defer func() {
					if got := fmt.Sprint(recover()); !strings.Contains(got, words) {
						t.Errorf("got %q, want a panic with %q", got, words)
					}
				}()
				ask()
			}()
		}
		return nil
	})
}
