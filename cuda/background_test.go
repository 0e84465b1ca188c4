//go:build gpu

package cuda_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/test/gputest"
)

// firstOf neither commutes nor has a kernel on a GPU. It keeps the first value that is not negative.
var firstOf = ranks.NewOp("first", func(a, b float32) float32 {
	if a >= 0 {
		return a
	}
	return b
})

// A startForm is a call with the lengths of its buffers on this rank.
type startForm struct {
	name     string
	dst, src int
	start    func(dst, src ranks.View) *ranks.Request
}

func everyStartForm(c *ranks.Comm, n int) (forms []startForm) {
	type (
		view    = ranks.View
		request = *ranks.Request
	)
	root, all, counts := c.Size()-1, n*c.Size(), slices.Repeat([]int{n}, c.Size())
	for _, op := range []ranks.Op{ranks.Sum, ranks.Mean, firstOf} {
		forms = append(forms,
			startForm{fmt.Sprint("AllReduce by ", op), all, all, func(d, s view) request { return collectives.StartAllReduce(c, d, s, op) }},
			startForm{fmt.Sprint("Reduce by ", op), all, all, func(d, s view) request { return collectives.StartReduce(c, d, s, op, root) }},
			startForm{fmt.Sprint("Scan by ", op), all, all, func(d, s view) request { return collectives.StartScan(c, d, s, op) }},
			startForm{fmt.Sprint("ReduceScatter by ", op), n, all, func(d, s view) request { return collectives.StartReduceScatter(c, d, s, op) }})
	}
	return append(forms,
		startForm{"Broadcast", all, 0, func(d, _ view) request { return collectives.StartBroadcast(c, d, root) }},
		startForm{"GatherV", all, n, func(d, s view) request { return collectives.StartGatherV(c, d, s, counts, root) }},
		startForm{"Scatter", n, all, func(d, s view) request { return collectives.StartScatter(c, d, s, 0) }},
		startForm{"AllGather", all, n, func(d, s view) request { return collectives.StartAllGather(c, d, s) }},
		startForm{"AllToAllV", all, all, func(d, s view) request { return collectives.StartAllToAllV(c, d, s, counts, counts) }})
}

// resultsAtOnce has every form in flight together, with buffers apart, in one memory, or
// with gaps. It returns all the memory of each.
func resultsAtOnce(ctx context.Context, t *testing.T, c *ranks.Comm, n, turn int, on *cuda.Device) (results [][]float32, err error) {
	random := rand.New(rand.NewPCG(uint64(n), uint64(c.Rank())))
	values := make([]float32, 4*n*c.Size()+1)
	for i := range values {
		values[i] = random.Float32() - 0.5
	}
	var memories []ranks.View
	var requests []*ranks.Request
	for i, f := range everyStartForm(c, n) {
		memory := place(t, on, values)
		dst, src := memory.Slice(0, f.dst), memory.Slice(f.dst, f.dst+f.src)
		switch (i + turn) % 3 {
		case 1:
			src = memory.Slice(0, f.src)
		case 2:
			dst, src = memory.Strided(f.dst, 1, 2), memory.Slice(1, memory.Len()).Strided(f.src, 1, 4)
		}
		memories, requests = append(memories, memory), append(requests, f.start(dst, src))
	}
	for _, r := range slices.Backward(requests) {
		_, failure := r.Wait(ctx)
		err = cmp.Or(err, failure)
	}
	for _, memory := range memories {
		results = append(results, gputest.Download[float32](t, memory))
	}
	return results, err
}

// The host's own tests hold it to a plain reference.
func TestStartFormsMatchTheHost(t *testing.T) {
	for turn, job := range []struct{ size, n int }{{1, 40_001}, {2, 3}, {2, 150_001}, {3, 0}, {3, 20_001}, {5, 9_001}} {
		t.Run(fmt.Sprintf("%d on %d ranks", job.n, job.size), func(t *testing.T) {
			a, b := gputest.Open(t, 0), gputest.Open(t, 1)
			rankstest.Run(t, job.size, over([]string{"tcp", "shm"}[turn%2]), func(ctx context.Context, c *ranks.Comm) error {
				want, err := resultsAtOnce(ctx, t, c, job.n, turn, nil)
				if err != nil {
					return err
				}
				got, err := resultsAtOnce(ctx, t, c, job.n, turn, []*cuda.Device{a, b, nil}[c.Rank()%3])
				for i, f := range everyStartForm(c, job.n) {
					if err == nil && !slices.Equal(got[i], want[i]) {
						return fmt.Errorf("%s differs from the host's", f.name)
					}
				}
				return err
			})
		})
	}
}

// A collective awaits the kernels that came before its Start, and none that come after.
func TestStartFormAwaitsItsStream(t *testing.T) {
	d := gputest.Open(t, 0)
	work := gputest.NewWork(t, d)
	for _, n := range []int{5, 50_000} {
		v := work.Bind(gputest.Upload(t, d, make([]int32, n)))
		rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
			sum := make([]int32, n)
			if c.Rank() == 1 {
				return errors.Join(collectives.AllReduce(ctx, c, sum, sum, ranks.Sum), holds(t, ranks.ViewOf(sum), gputest.Counting(1000, n)))
			}
			release := work.Hold()
			work.Count(v, 1000)
			request := collectives.StartAllReduce(c, ranks.ViewOf(sum), v, ranks.Sum)
			defer work.Hold()()
			if !pending(request) {
				t.Error("it did not wait for its stream")
			}
			release()
			_, err := request.Wait(ctx)
			return errors.Join(err, holds(t, ranks.ViewOf(sum), gputest.Counting(1000, n)))
		})
	}
}

func TestABusyStreamHoldsUpNoFailureOfStartForms(t *testing.T) {
	d := gputest.Open(t, 0)
	work := gputest.NewWork(t, d)
	v := work.Bind(gputest.Upload(t, d, make([]int32, 9)))
	work.Hold()
	rankstest.Run(t, 1, nil, func(ctx context.Context, c *ranks.Comm) error {
		var requests []*ranks.Request
		for i := range v.Len() {
			requests = append(requests, collectives.StartAllReduce(c, v.Slice(i, i+1), v.Slice(i, i+1), ranks.Sum))
		}
		c.Revoke(errors.New("enough"))
		for _, r := range requests {
			_, err := r.Wait(ctx)
			wantError(t, err, "enough")
		}
		return nil
	})
}
