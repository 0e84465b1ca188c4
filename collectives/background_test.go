package collectives_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/grid"
	"github.com/goclust/goclust/ranks/rankstest"
)

// tryAllAtOnce begins every collective on each length in bytes before it waits for any.
// Each rank has its own choice of those that block, of buffers with gaps, and of the
// order in which it waits. Messages go round the ranks in between.
func tryAllAtOnce(seed uint64, lengths ...int) call {
	choices := [][]kind{kinds, unusualKinds()}
	return func(ctx context.Context, c *ranks.Comm) (err error) {
		random, own := rand.New(rand.NewPCG(seed, uint64(c.Size()))), rand.New(rand.NewPCG(^seed, uint64(c.Rank())))
		var paused []func()
		for _, length := range lengths {
			for _, f := range everyCollective {
				list := choices[random.IntN(2)]
				k := list[random.IntN(len(list))]
				op, how := k.ops[random.IntN(len(k.ops))], style{strides: own.IntN(4) == 0}
				begin, finish := iter.Pull(func(yield func(struct{}) bool) {
					if own.IntN(5) > 0 {
						how.pause = func() { yield(struct{}{}) }
					}
					failure := f.runIn(ctx, c, random, k, op, (length+k.Size()-1)/k.Size(), how)
					err = cmp.Or(err, failure)
				})
				begin()
				paused = append(paused, finish)
			}
			failure := passRound(ctx, c)
			err = cmp.Or(err, failure)
		}
		for _, i := range own.Perm(len(paused)) {
			paused[i]()
		}
		return cmp.Or(err, errOf(collectives.StartBarrier(c).Wait(ctx)))
	}
}

func passRound(ctx context.Context, c *ranks.Comm) error {
	from, got := (c.Rank()+1)%c.Size(), []int{-1}
	_, err := ranks.SendRecv(ctx, c, (c.Rank()+c.Size()-1)%c.Size(), 0, []int{c.Rank()}, from, 0, got)
	return cmp.Or(err, same(got, []int{from}))
}

func TestStartFormsMatchSerialReference(t *testing.T) {
	onEachLink(t, []int{1, 2, 3, 5}, tryAllAtOnce(1, 0, 520, 9_001))
	for i, n := range jobSizes[4:] {
		setups[i%len(setups)].run(t, n, tryAllAtOnce(1, 520))
	}
}

func TestLongStartFormsMatchSerialReference(t *testing.T) {
	setups[0].run(t, 3, tryAllAtOnce(2, 2<<20+24))
	setups[2].run(t, 4, tryAllAtOnce(3, 600_001))
}

func waitAll(ctx context.Context, requests []*ranks.Request) (err error) {
	for _, r := range requests {
		err = cmp.Or(err, errOf(r.Wait(ctx)))
	}
	return err
}

// Floats that round show any change in the order of a sum.
func TestBothFormsGiveTheSameBitsOnEveryRank(t *testing.T) {
	setups[0].run(t, 3, func(ctx context.Context, c *ranks.Comm) error {
		random := rand.New(rand.NewPCG(5, uint64(c.Rank())))
		for _, count := range []int{100, 1 << 20} {
			src, want, got := make([]float32, count), make([]float32, count), make([]float32, count)
			for i := range src {
				src[i] = random.Float32()
			}
			request := collectives.StartAllReduce(c, got, src, ranks.Mean)
			err := errors.Join(collectives.AllReduce(ctx, c, want, src, ranks.Mean), collectives.Broadcast(ctx, c, want, 2), errOf(request.Wait(ctx)))
			if err = cmp.Or(err, same(got, want)); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestMeanOfHalvesDoesNotOverflow(t *testing.T) {
	rankstest.Run(t, 3, nil, func(ctx context.Context, c *ranks.Comm) error {
		large := []ranks.Float16{ranks.NewFloat16(60000)}
		all, below := make([]ranks.Float16, 1), make([]ranks.Float16, 1)
		err := errors.Join(collectives.AllReduce(ctx, c, all, large, ranks.Mean), collectives.Scan(ctx, c, below, large, ranks.Mean))
		return cmp.Or(err, same(all, large), same(below, large))
	})
}

// Rank 0 sends all that it may ahead of its credit, and then a message, before rank 1 begins.
func TestPiecesMayRunAheadOfALateRank(t *testing.T) {
	setups[0].run(t, 2, func(ctx context.Context, c *ranks.Comm) (err error) {
		const buckets, count = 4, 2 << 20
		x, requests := slices.Repeat([]int64{int64(1 + c.Rank())}, buckets*count), []*ranks.Request(nil)
		if c.Rank() == 1 {
			err = passRound(ctx, c)
		}
		for bucket := range slices.Chunk(x, count) {
			requests = append(requests, collectives.StartAllReduce(c, bucket, bucket, ranks.Sum))
		}
		if c.Rank() == 0 {
			err = passRound(ctx, c)
		}
		if err = cmp.Or(err, waitAll(ctx, requests)); err == nil && slices.ContainsFunc(x, func(sum int64) bool { return sum != 3 }) {
			return errors.New("a sum is not 3")
		}
		return err
	})
}

// Among four ranks, sums rest in scratch memory between two hops.
func TestPiecesOfAReduceScatterKeepTheirSumsApart(t *testing.T) {
	setups[0].run(t, 4, func(ctx context.Context, c *ranks.Comm) error {
		const block = 200_000 // four pieces
		x, want := make([]int64, c.Size()*block), make([]int64, block)
		for i := range x {
			x[i] = int64(i)
		}
		for i := range want {
			want[i] = int64(c.Size() * (c.Rank()*block + i))
		}
		return cmp.Or(errOf(collectives.StartReduceScatter(c, x[:block], x, ranks.Sum).Wait(ctx)), same(x[:block], want))
	})
}

// manyInFlight has rank 0 begin none until the others have begun all, and wait from the last.
func manyInFlight(n int) call {
	return func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 0 {
			for from := 1; from < c.Size(); from++ {
				if _, err := ranks.Recv(ctx, c, from, 0, []byte{}); err != nil {
					return err
				}
			}
		}
		sums, gathered, requests := make([]int, n), make([]int, n*c.Size()), make([]*ranks.Request, 0, 2*n)
		for i := range n {
			all := gathered[i*c.Size():][:c.Size()]
			requests = append(requests, collectives.StartGather(c, all, []int{i + c.Rank()}, 0))
		}
		for i := range n {
			sums[i] = i
			requests = append(requests, collectives.StartAllReduce(c, sums[i:i+1], sums[i:i+1], ranks.Sum))
		}
		if c.Rank() == 0 {
			slices.Reverse(requests)
		} else if err := ranks.Send(ctx, c, 0, 0, []byte{}); err != nil {
			return err
		}
		if err := waitAll(ctx, requests); err != nil {
			return err
		}
		for i, sum := range sums {
			if last := gathered[(i+1)*c.Size()-1]; sum != i*c.Size() || c.Rank() == 0 && last != i+c.Size()-1 {
				return fmt.Errorf("call %d has a sum of %d, and has gathered %d", i, sum, last)
			}
		}
		return nil
	}
}

func TestThousandsInFlight(t *testing.T) { onEachLink(t, []int{3}, manyInFlight(1500)) }

// The time for each must not grow with their number.
func BenchmarkManyInFlight(b *testing.B) {
	for _, n := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				rankstest.Run(b, 2, nil, manyInFlight(n/2))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/call")
		})
	}
}

func isOver(r *ranks.Request) bool {
	select {
	case <-r.Done():
		return true
	default:
		return false
	}
}

// Only rank 0 calls the library between its Start and its end.
func TestProgressWhileEveryCoreComputes(t *testing.T) {
	var over atomic.Bool
	var busy sync.WaitGroup
	defer busy.Wait()
	defer over.Store(true)
	setups[0].run(t, 3, func(ctx context.Context, c *ranks.Comm) error {
		x := slices.Repeat([]int32{1}, 1<<19)
		request := collectives.StartAllReduce(c, x, x, ranks.Sum)
		if c.Rank() == 0 {
			err := errOf(request.Wait(ctx))
			over.Store(true)
			return cmp.Or(err, same(x, slices.Repeat([]int32{3}, len(x))))
		}
		for range (runtime.GOMAXPROCS(0) + 1) / 2 {
			busy.Go(func() {
				for !over.Load() { //nolint:revive // it fills a core
				}
			})
		}
		busy.Wait()
		return errOf(request.Wait(ctx))
	})
}

// Rank 0 sends only once the collective is over, which needs the ranks that wait for it.
func TestProgressWhileWaitingForSomethingElse(t *testing.T) {
	onEachLink(t, []int{3}, func(ctx context.Context, c *ranks.Comm) error {
		other, err := c.Split(ctx, 0, 0)
		if err != nil {
			return err
		}
		x := make([]int64, 100_000)
		request := collectives.StartAllReduce(c, x, x, ranks.Sum)
		switch c.Rank() {
		case 0:
			<-request.Done()
			err = ranks.Send(ctx, c, 1, 0, []byte{})
		case 1:
			err = errOf(ranks.Recv(ctx, c, 0, 0, []byte{}))
		}
		return errors.Join(err, other.Close(ctx), errOf(request.Wait(ctx)))
	})
}

func TestStartedBarrierWaitsForEveryRank(t *testing.T) {
	onEachLink(t, []int{3}, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 2 {
			_, err := ranks.Recv(ctx, c, 0, 0, []byte{})
			return cmp.Or(err, collectives.Barrier(ctx, c))
		}
		request := collectives.StartBarrier(c)
		if c.Rank() == 0 {
			if isOver(request) {
				return errors.New("it is over before rank 2 has begun")
			}
			if err := ranks.Send(ctx, c, 2, 0, []byte{}); err != nil {
				return err
			}
		}
		return errOf(request.Wait(ctx))
	})
}

// startSome begins more collectives than run at once, of each way of running.
func startSome(c *ranks.Comm) (requests []*ranks.Request, check func() error) {
	long, products := slices.Repeat([]int32{1}, 1<<19), make([]triangle, 100)
	requests = append(requests, collectives.StartAllReduce(c, long, long, ranks.Sum))
	for i := range products {
		products[i] = triangle{1, uint32(i), 1}
		v := ranks.ViewOf(products[i : i+1])
		requests = append(requests, collectives.StartAllReduce(c, v, v, []ranks.Op{ranks.Sum, chain}[i%2]))
	}
	size := c.Size()
	return requests, func() error {
		for i, p := range products {
			if int(p.B) != i*size {
				return fmt.Errorf("call %d gave %v", i, p)
			}
		}
		return same(long, slices.Repeat([]int32{int32(size)}, len(long)))
	}
}

func TestCallsThatReplaceACommFinishWhatIsInFlight(t *testing.T) {
	for name, then := range map[string]call{
		"Close": func(ctx context.Context, c *ranks.Comm) error { return c.Close(ctx) },
		"Split": func(ctx context.Context, c *ranks.Comm) error {
			_, err := c.Split(ctx, c.Rank()%2, 0)
			return err
		},
		"Grow": func(ctx context.Context, c *ranks.Comm) error {
			if c.Rank() == 0 {
				rankstest.AddNewcomer(ctx, c, collectives.Barrier)
				if err := c.AwaitNewcomer(ctx); err != nil {
					return err
				}
			}
			grown, err := c.Grow(ctx)
			if err != nil {
				return err
			}
			return cmp.Or(same([]int{grown.Size()}, []int{4}), collectives.Barrier(ctx, grown))
		},
	} {
		t.Run(name, func(t *testing.T) {
			setups[0].run(t, 3, func(ctx context.Context, c *ranks.Comm) error {
				requests, check := startSome(c)
				if err := then(ctx, c); err != nil {
					return err
				}
				if slices.ContainsFunc(requests, func(r *ranks.Request) bool { return !isOver(r) }) {
					return errors.New("one is still under way")
				}
				return cmp.Or(waitAll(ctx, requests), check())
			})
		})
	}
}

func TestSteadyStartFormsAllocateOnlyTheirRequest(t *testing.T) {
	if raceDetector {
		t.Skip("the race detector empties pools at random")
	}
	rankstest.Run(t, 1, nil, func(ctx context.Context, c *ranks.Comm) (err error) {
		dst, src := make([]float32, 100), make([]float32, 200)
		strided := ranks.ViewOf(src).Strided(100, 1, 2)
		n := testing.AllocsPerRun(200, func() {
			err = errors.Join(err,
				errOf(collectives.StartAllReduce(c, dst, src[:100], ranks.Mean).Wait(ctx)),
				collectives.AllReduce(ctx, c, strided, strided, ranks.Sum))
		})
		if n > 1 {
			return fmt.Errorf("%v allocations", n)
		}
		return err
	})
}

// An exchange runs from the moment that it is begun, and so ahead of those that are queued.
func TestExchangesLeaveRoomForOlderCollectives(t *testing.T) {
	const each = 100
	rankstest.Run(t, 2, &ranks.Config{StallTimeout: 5 * time.Second}, func(ctx context.Context, c *ranks.Comm) error {
		g, err := grid.New(ctx, c, []int{2}, []bool{true})
		if err == nil && c.Rank() == 1 {
			err = passRound(ctx, c) // until rank 0 has begun them all
		}
		none := make([][]int, 2)
		for i := 0; i < 2*each && err == nil; i++ {
			var request *ranks.Request
			if i < each {
				request = collectives.StartBarrier(c)
			} else {
				request = grid.StartExchange(g, none, none)
			}
			if c.Rank() == 1 {
				_, err = request.Wait(ctx)
			}
		}
		if err == nil && c.Rank() == 0 {
			err = passRound(ctx, c)
		}
		return err
	})
}
