//go:build gpu

package cuda_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/test/gputest"
)

// collective is a call with the lengths of its buffers on this rank.
type collective struct {
	name     string
	dst, src int
	call     func(dst, src ranks.View) error
}

func everyCollective(ctx context.Context, c *ranks.Comm, n int) []collective {
	type view = ranks.View
	size, root := c.Size(), c.Size()-1
	counts, from, to := make([]int, size), make([]int, size), make([]int, size)
	total, arriving, leaving := 0, 0, 0
	for r := range size {
		counts[r], from[r], to[r] = n*r/2, n*((2*r+c.Rank())%3), n*((2*c.Rank()+r)%3)
		total, arriving, leaving = total+counts[r], arriving+from[r], leaving+to[r]
	}
	own, all := counts[c.Rank()], n*size
	return []collective{
		{"AllReduce", all, all, func(d, s view) error { return collectives.AllReduce(ctx, c, d, s, ranks.Sum) }},
		{"Reduce", all, all, func(d, s view) error { return collectives.Reduce(ctx, c, d, s, ranks.Sum, root) }},
		{"Scan", all, all, func(d, s view) error { return collectives.Scan(ctx, c, d, s, ranks.Sum) }},
		{"Broadcast", all, 0, func(d, _ view) error { return collectives.Broadcast(ctx, c, d, root) }},
		{"ReduceScatter", n, all, func(d, s view) error { return collectives.ReduceScatter(ctx, c, d, s, ranks.Sum) }},
		{"ReduceScatterV", own, total, func(d, s view) error { return collectives.ReduceScatterV(ctx, c, d, s, counts, ranks.Max) }},
		{"Gather", all, n, func(d, s view) error { return collectives.Gather(ctx, c, d, s, root) }},
		{"GatherV", total, own, func(d, s view) error { return collectives.GatherV(ctx, c, d, s, counts, 0) }},
		{"Scatter", n, all, func(d, s view) error { return collectives.Scatter(ctx, c, d, s, root) }},
		{"ScatterV", own, total, func(d, s view) error { return collectives.ScatterV(ctx, c, d, s, counts, 0) }},
		{"AllGather", all, n, func(d, s view) error { return collectives.AllGather(ctx, c, d, s) }},
		{"AllGatherV", total, own, func(d, s view) error { return collectives.AllGatherV(ctx, c, d, s, counts) }},
		{"AllToAll", all, all, func(d, s view) error { return collectives.AllToAll(ctx, c, d, s) }},
		{"AllToAllV", arriving, leaving, func(d, s view) error { return collectives.AllToAllV(ctx, c, d, s, from, to) }},
	}
}

// result runs a call with dst and src on two GPUs or none, or inside one buffer,
// and returns all their memory.
func (k collective) result(t *testing.T, values []float32, inPlace bool, dstOn, srcOn *cuda.Device) ([]float32, error) {
	first, second := place(t, dstOn, values[:max(k.dst, k.src)+1]), place(t, srcOn, values[1:k.src+1])
	dst, src := first.Slice(0, k.dst), second
	if inPlace {
		long := max(k.dst, k.src)
		dst, src = first.Slice((long-k.dst)/3, (long-k.dst)/3+k.dst), first.Slice((long-k.src)/3, (long-k.src)/3+k.src)
	}
	err := k.call(dst, src)
	return append(gputest.Download[float32](t, first), gputest.Download[float32](t, second)...), err
}

// matchHost wants the very bits that the host's memory gives, whose own tests
// hold it to a plain reference.
func matchHost(ctx context.Context, t *testing.T, c *ranks.Comm, n int, dstOn, srcOn *cuda.Device) error {
	random := rand.New(rand.NewPCG(uint64(n), uint64(c.Rank())))
	values := make([]float32, n*c.Size()*c.Size()+2*n+2)
	for i := range values {
		values[i] = random.Float32() - 0.5
	}
	for _, k := range everyCollective(ctx, c, n) {
		for _, inPlace := range []bool{false, true} {
			want, err := k.result(t, values, inPlace, nil, nil)
			if err != nil {
				return err
			}
			if got, err := k.result(t, values, inPlace, dstOn, srcOn); err != nil || !slices.Equal(got, want) {
				return fmt.Errorf("%s of %d, in place %v, differs from the host's: %w", k.name, n, inPlace, err)
			}
		}
	}
	return nil
}

func TestEveryCollectiveMatchesTheHost(t *testing.T) {
	for _, n := range []int{0, 3, 40_001} {
		for size := 1; size <= 5; size++ {
			t.Run(fmt.Sprintf("%d on %d ranks", n, size), func(t *testing.T) {
				a, b := gputest.Open(t, 0), gputest.Open(t, 1)
				places := [][2]*cuda.Device{{a, a}, {b, b}, {nil, nil}, {a, b}, {nil, a}}
				rankstest.Run(t, size, over([]string{"shm", "tcp"}[size%2]), func(ctx context.Context, c *ranks.Comm) error {
					on := places[c.Rank()]
					return matchHost(ctx, t, c, n, on[0], on[1])
				})
			})
		}
	}
}

func TestEveryCollectiveThroughIPC(t *testing.T) {
	gputest.Processes(t, 3, nil, func(ctx context.Context, c *ranks.Comm) error {
		d, err := cuda.ForRank(ctx, c)
		if err != nil {
			return err
		}
		err = matchHost(ctx, t, c, 70_001, d, d)
		if direct, _ := received(t, d); direct == 0 && gputest.OnDouble() {
			t.Error("nothing came directly")
		}
		return errors.Join(err, d.Close())
	})
}

// Every pairing of some awkward values, and then random bits.
func reductions[T ranks.Element](ctx context.Context, t *testing.T, c *ranks.Comm, d *cuda.Device, isNaN func(T) bool, awkward ...T) error {
	values := make([]T, 140_000/len(elem.SpanOf(make([]T, 1)).Bytes))
	_, _ = rand.NewChaCha8([32]byte{byte(c.Rank())}).Read(elem.SpanOf(values).Bytes)
	for i := range len(awkward) * len(awkward) {
		values[i] = awkward[[]int{i / len(awkward), i % len(awkward)}[c.Rank()]]
	}
	src, dst, want := gputest.Upload(t, d, values), gputest.Upload(t, d, values), make([]T, len(values))
	for op := ranks.Sum; op <= ranks.Xor && (isNaN == nil || op <= ranks.Max); op++ {
		if err := errors.Join(collectives.AllReduce(ctx, c, dst, src, op), collectives.AllReduce(ctx, c, ranks.ViewOf(want), ranks.ViewOf(values), op)); err != nil {
			return err
		}
		got := gputest.Download[T](t, dst)
		for i := range got {
			if !slices.Equal(elem.SpanOf(got[i:i+1]).Bytes, elem.SpanOf(want[i:i+1]).Bytes) && (isNaN == nil || !isNaN(got[i]) || !isNaN(want[i])) {
				return fmt.Errorf("%v of %T gives %v at %d, and on the host %v", op, got, got[i], i, want[i])
			}
		}
	}
	return nil
}

func TestReductionsOnTheGPUMatchTheHost(t *testing.T) {
	d := gputest.Open(t, 0)
	nan, inf, minusZero := math.NaN(), math.Inf(1), math.Copysign(0, -1)
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		return errors.Join(
			reductions[uint8](ctx, t, c, d, nil), reductions[uint16](ctx, t, c, d, nil), reductions[uint32](ctx, t, c, d, nil), reductions[uint64](ctx, t, c, d, nil),
			reductions[int8](ctx, t, c, d, nil), reductions[int16](ctx, t, c, d, nil), reductions[int32](ctx, t, c, d, nil), reductions[int64](ctx, t, c, d, nil),
			reductions(ctx, t, c, d, func(x ranks.Float16) bool { return x&0x7fff > 0x7c00 }, 0, 0x8000, 1, 0x7bff, 0x7c00, 0xfc00, 0x7e00),
			reductions(ctx, t, c, d, func(x ranks.BFloat16) bool { return x&0x7fff > 0x7f80 }, 0, 0x8000, 1, 0x7f7f, 0x7f80, 0xff80, 0x7fc0),
			reductions(ctx, t, c, d, func(x float32) bool { return math.IsNaN(float64(x)) }, 0, float32(minusZero), 1e-45, float32(inf), float32(-inf), float32(nan)),
			reductions(ctx, t, c, d, math.IsNaN, 0, minusZero, 5e-324, inf, -inf, nan))
	})
}

func TestNoRoomForScratchFailsEveryRank(t *testing.T) {
	gputest.NeedDouble(t)
	if !gputest.Alone(t, "CUDA_DOUBLE_MEMORY_MB=7") {
		return
	}
	v := gputest.Upload(t, gputest.Open(t, 0), make([]int32, 1<<20))
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		buf := []ranks.View{v, ranks.ViewOf(make([]int32, v.Len()))}[c.Rank()]
		wantError(t, collectives.AllToAll(ctx, c, buf, buf), "CUDA_ERROR_OUT_OF_MEMORY")
		return nil
	})
}

// A kernel fills the buffer on the caller's own stream, and nothing waits for it.
func allToAll(ctx context.Context, t *testing.T, c *ranks.Comm, d *cuda.Device) error {
	for _, n := range []int{2, 100_000} {
		src, dst := place(t, d, gputest.Counting(int32(c.Rank()<<24), n*c.Size())), place(t, d, make([]int32, n*c.Size()))
		if d != nil {
			work := gputest.NewWork(t, d)
			src = work.Bind(gputest.Upload(t, d, make([]int32, src.Len())))
			work.Count(src, int32(c.Rank()<<24))
		}
		var want []int32
		for from := range c.Size() {
			want = append(want, gputest.Counting(int32(from<<24+c.Rank()*n), n)...)
		}
		if err := errors.Join(collectives.AllToAll(ctx, c, dst, src), holds(t, dst, want)); err != nil {
			return err
		}
	}
	return nil
}

// visibilities are ways in which four ranks may see two GPUs, with the GPU that
// each should get.
var visibilities = map[string]struct{ masks, want string }{
	"all":      {"0,1 0,1 0,1 0,1", "0101"},
	"own":      {"0 0 1 1", "0011"},
	"by UUID":  {"GPU-a1 GPU-a0 GPU-a1 GPU-a0", "1010"},
	"reversed": {"0,1 1,0 1,0 0,1", "0110"},
	"shared":   {"1 1 1 1", "1111"},
	"one none": {"-1 0,1 0,1 0", "-010"},
}

func masked(masks string) func(int) []string {
	return func(rank int) []string {
		return []string{"CUDA_VISIBLE_DEVICES=" + strings.Fields(masks)[rank]}
	}
}

func TestAllToAllUnderEachVisibility(t *testing.T) {
	for name, v := range visibilities {
		t.Run(name, func(t *testing.T) {
			if name != "all" && name != "own" && name != "reversed" {
				gputest.NeedDouble(t)
			} else if !gputest.IsRank() && len(gputest.Need(t)) < 2 {
				t.Skip("needs two GPUs")
			}
			gputest.Processes(t, 4, masked(v.masks), func(ctx context.Context, c *ranks.Comm) error {
				var log strings.Builder
				slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
				want := v.want[c.Rank():][:1]
				d, err := cuda.ForRank(ctx, c)
				if want == "-" && errors.Is(err, cuda.ErrUnavailable) {
					return allToAll(ctx, t, c, nil)
				} else if err != nil {
					return err
				}
				speaks := strings.Index(v.want, want) == c.Rank() && strings.Count(v.want, want) > 1
				if gputest.OnDouble() && !strings.HasPrefix(d.Info().UUID, "GPU-a"+want) || strings.Contains(log.String(), "share") != speaks {
					t.Errorf("rank %d has %v, want GPU %s, and logs %q", c.Rank(), d.Info(), want, &log)
				}
				return errors.Join(allToAll(ctx, t, c, d), d.Close())
			})
		})
	}
}
