package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

func init() { runtime.LockOSThread() } // so that taskset can name the thread that computes

// runRank does what testdata/overlap.c does.
func runRank(ctx context.Context, mib, times int, spare bool) error {
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		return err
	}
	if spare && c.Rank() == 0 {
		// Only the spare core is shared with rank 1, which stands for another host.
		if err := exec.CommandContext(ctx, "taskset", "-pc", "0", fmt.Sprint(os.Getpid())).Run(); err != nil {
			c.Revoke(err)
		}
	}
	if err := takeSamples(ctx, c, mib, times, spare); err != nil {
		c.Revoke(err)
	}
	return c.Close(ctx)
}

// terms are like gradients.
func terms(rank, mib int) []float32 {
	x, random := make([]float32, mib<<18), rand.New(rand.NewPCG(1, uint64(rank)))
	for i := range x {
		x[i] = float32(random.NormFloat64())
	}
	return x
}

// compute fills a core until it has had it for so many seconds. It leaves out every gap in
// which anything else ran, even an interrupt. A count of steps would do as well, if the
// speed of a virtual core did not vary by a tenth.
func compute(seconds float64) {
	const gap = 2 * time.Microsecond
	start := time.Now()
	for had, last := time.Duration(0), time.Duration(0); had.Seconds() < seconds; {
		now := time.Since(start)
		if now-last < gap {
			had += now - last
		}
		last = now
	}
}

func takeSamples(ctx context.Context, c *ranks.Comm, mib, times int, spare bool) (err error) {
	src, theirs, dst := terms(c.Rank(), mib), terms(1-c.Rank(), mib), make([]float32, mib<<18)
	slower := func(seconds float64) float64 {
		both := []float64{seconds}
		if err == nil {
			err = collectives.AllReduce(ctx, c, both, both, ranks.Max)
		}
		return both[0]
	}
	timed := func(f func() error) float64 {
		slower(0)
		start := time.Now()
		if err == nil {
			err = f()
		}
		return slower(time.Since(start).Seconds())
	}
	for i := 0; i <= times && err == nil; i++ { // the first warms up
		var s sample
		s.blocking = timed(func() error { return collectives.AllReduce(ctx, c, dst, src, ranks.Sum) })
		clear(dst)
		s.both = timed(func() error {
			start := time.Now()
			request := collectives.StartAllReduce(c, dst, src, ranks.Sum)
			if spare && c.Rank() == 1 {
				_, err := request.Wait(ranks.WithoutSpin(ctx))
				return err
			}
			left := time.Now()
			compute(s.blocking)
			away := time.Since(left)
			_, err := request.Wait(ctx)
			s.inCalls = (time.Since(start) - away).Seconds()
			return err
		})
		s.inCalls = slower(s.inCalls)
		for at := 0; at < len(dst) && err == nil; at++ {
			if want := src[at] + theirs[at]; dst[at] != want {
				return fmt.Errorf("element %d of a sum is %v, not %v", at, dst[at], want)
			}
		}
		if i > 0 && c.Rank() == 0 {
			fmt.Println(s.blocking, s.both, s.inCalls)
		}
	}
	return err
}
