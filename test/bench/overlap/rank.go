package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

// runRank does what testdata/overlap.c does.
func runRank(ctx context.Context, mib, times int) error {
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		return err
	}
	if err := takeSamples(ctx, c, mib, times); err != nil {
		c.Revoke(err)
	}
	return c.Close(ctx)
}

// terms have random fractions, and so do not compress.
func terms(rank, mib int) []float32 {
	x, random := make([]float32, mib<<18), rand.New(rand.NewPCG(1, uint64(rank)))
	for i := range x {
		x[i] = float32(random.NormFloat64())
	}
	return x
}

var sink float64

// compute makes no calls, and takes a time that depends on nothing but its core.
func compute(steps int) {
	x := sink
	for range steps {
		x = x*0.999 + 1
	}
	sink = x
}

func takeSamples(ctx context.Context, c *ranks.Comm, mib, times int) (err error) {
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
	computing := func(steps int) func() error {
		return func() error {
			compute(steps)
			return nil
		}
	}
	const trialSteps = 10_000_000
	perStep := timed(computing(trialSteps)) / trialSteps
	for i := 0; i <= times && err == nil; i++ { // the first warms up
		var s sample
		s.blocking = timed(func() error { return collectives.AllReduce(ctx, c, dst, src, ranks.Sum) })
		steps := int(s.blocking / perStep)
		s.work = timed(computing(steps))
		perStep = s.work / float64(steps)
		clear(dst)
		s.both = timed(func() error {
			start := time.Now()
			request := collectives.StartAllReduce(c, dst, src, ranks.Sum)
			left := time.Now()
			compute(steps)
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
			fmt.Println(s.blocking, s.work, s.both, s.inCalls)
		}
	}
	return err
}
