//go:build gpu

package cuda_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/test/gputest"
	"github.com/goclust/goclust/test/viewtest"
)

// arraysOn places arrays on a GPU, or with none in the host's memory.
func arraysOn[T any](t *testing.T, d *cuda.Device) viewtest.Place[T] {
	if d == nil {
		return viewtest.OnHost[T]
	}
	return func(values []T) (ranks.View, func() []T) {
		v, err := cuda.Alloc[T](d, len(values))
		check(t, errors.Join(err, cuda.Copy(t.Context(), v, ranks.ViewOf(values))))
		return v, func() []T {
			got := make([]T, v.Len())
			check(t, cuda.Copy(t.Context(), ranks.ViewOf(got), v))
			return got
		}
	}
}

func TestViewsOnEveryLink(t *testing.T) {
	devices := []*cuda.Device{gputest.Open(t, 0), gputest.Open(t, 1), nil}
	for seed, link := range []string{"shm", "tcp", "mux"} {
		for _, size := range []int{1, 2, 3, 17} {
			rankstest.Run(t, size, over(link), func(ctx context.Context, c *ranks.Comm) error {
				d, seed := devices[c.Rank()%3], uint64(100*seed+size)
				if size != 3 {
					return viewtest.Exchange(ctx, c, arraysOn[[3]int32](t, d), seed, 2, 300)
				}
				return errors.Join(
					viewtest.Exchange(ctx, c, arraysOn[uint8](t, d), seed, 0, 3, 65, 20_001),
					viewtest.Exchange(ctx, c, arraysOn[int16](t, d), seed, 33),
					viewtest.Exchange(ctx, c, arraysOn[[25]int64](t, d), seed, 5, 5300))
			})
		}
	}
}

func TestViewsGoStraightBetweenProcesses(t *testing.T) {
	gputest.Processes(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		d, err := cuda.ForRank(ctx, c)
		if err != nil {
			return err
		}
		const short, twoLoans = 300, 8400
		err = viewtest.Exchange(ctx, c, arraysOn[[125]int64](t, d), 1, short, short, twoLoans)
		if direct, _ := received(t, d); gputest.OnDouble() && direct != 1000*(2*short+twoLoans) {
			t.Errorf("%d bytes came directly", direct)
		}
		return errors.Join(err, d.Close())
	})
}

func TestCopyBetweenViewsAnywhere(t *testing.T) {
	devices := []*cuda.Device{gputest.Open(t, 0), gputest.Open(t, 1), nil}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 45 {
		count := 1 + random.IntN(500)
		from, to := viewtest.Random(random, count), viewtest.Random(random, count)
		values, want := viewtest.Values[[3]uint16](1, from.Array), viewtest.Values[[3]uint16](2, to.Array)
		src, _ := arraysOn[[3]uint16](t, devices[round%3])(values)
		dst, read := arraysOn[[3]uint16](t, devices[round/3%3])(want)
		check(t, cuda.Copy(t.Context(), to.Of(dst), from.Of(src)))
		viewtest.Scatter(to, want, viewtest.Gather(from, values))
		if !slices.Equal(read(), want) {
			t.Fatalf("round %d: from %s to %s is wrong", round, from.Name, to.Name)
		}
	}
	v := gputest.Upload(t, devices[0], gputest.Counting(0, 6))
	check(t, cuda.Copy(t.Context(), v.Slice(1, 4), v.Strided(3, 1, 2))) // they overlap
	check(t, holds(t, v, []int32{0, 0, 2, 4, 4, 5}))
	wantError(t, cuda.Copy(t.Context(), v.Indexed([]int{0, 1, 0}), []int32{1, 2, 3}), "names an element twice")
}

// A plain send would end once its stream had caught up.
func TestSendSyncOfAViewWaitsForItsStreamAndItsReceive(t *testing.T) {
	d := gputest.Open(t, 0)
	work := gputest.NewWork(t, d)
	v := work.Bind(gputest.Upload(t, d, make([]int32, 9)))
	rankstest.Run(t, 1, nil, func(ctx context.Context, c *ranks.Comm) error {
		release := work.Hold()
		work.Count(v, 3)
		plain, synchronous := ranks.StartSend(c, 0, 0, v.Strided(3, 1, 4)), ranks.StartSendSync(c, 0, 0, v.Strided(2, 1, 5))
		release()
		if _, err := plain.Wait(ctx); err != nil || !pending(synchronous) {
			return errors.Join(err, errors.New("it did not wait for its receive"))
		}
		got := ranks.ViewOf(make([]int32, 5))
		_, first := ranks.Recv(ctx, c, 0, 0, got)
		_, second := ranks.Recv(ctx, c, 0, 0, got.Slice(3, 5))
		_, err := synchronous.Wait(ctx)
		return errors.Join(first, second, err, holds(t, got, []int32{3, 7, 11, 3, 8}))
	})
}
