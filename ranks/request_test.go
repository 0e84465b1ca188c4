package ranks_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

func TestWaitAnyGivesEachRequestAsItEnds(t *testing.T) {
	t.Parallel()
	onEachLink(t, 3, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() > 0 {
			return errors.Join(await(ctx, c, 0), ranks.Send(ctx, c, 0, 1, make([]int32, c.Rank())))
		}
		own, end := ranks.NewRequest(c)
		requests := []*ranks.Request{own, ranks.StartRecv(c, 1, 1, make([]int32, 2)), ranks.StartRecv(c, 2, 1, make([]int32, 2)), nil}
		ended, cancel := context.WithCancel(ctx)
		cancel()
		_, err := ranks.WaitAny(ended, requests...)
		err = errors.Join(expect(err, context.Canceled, "WaitAny"), equal(requests[1].Test() || own.Test(), false))
		for _, want := range []int{2, 1, 0} {
			if want > 0 {
				err = errors.Join(err, signal(ctx, c, want))
			} else {
				go end(ranks.ErrBusy)
			}
			i, waitErr := ranks.WaitAny(ctx, requests...)
			status, _ := requests[want].Wait(ctx)
			err = errors.Join(err, waitErr, equal(i, want), equal(status.Count, want))
			requests[want] = nil
		}
		i, waitErr := ranks.WaitAny(ctx, requests...)
		return errors.Join(err, waitErr, equal(i, -1), expect(ranks.WaitAll(ctx, nil, own), ranks.ErrBusy))
	})
}

func TestWaitAllGoesOnAfterAnError(t *testing.T) {
	t.Parallel()
	onEachLink(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		const many = 150
		peer, got, want := 1-c.Rank(), make([]int, many), make([]int, many)
		requests := []*ranks.Request{ranks.StartRecv(c, peer, 0, []int{}), ranks.StartSend(c, peer, 0, []int{1}), nil}
		for i := range many {
			want[i] = i
			requests = append(requests, ranks.StartRecv(c, peer, 1, got[i:i+1]), ranks.StartSend(c, peer, 1, want[i:i+1]))
		}
		return errors.Join(expect(ranks.WaitAll(ctx, requests...), ranks.ErrTruncated), equal(got, want))
	})
}

func TestCancelEndsOnlyAReceiveThatHasNoMessage(t *testing.T) {
	t.Parallel()
	rankstest.Run(t, 1, nil, func(ctx context.Context, c *ranks.Comm) error {
		got := []int8{0}
		first, second := ranks.StartRecv(c, 0, 1, []int8{0}), ranks.StartRecv(c, 0, 1, got)
		err := errors.Join(equal(first.Cancel(), true), expect(errOf(first.Wait(ctx)), context.Canceled))
		send := ranks.StartSendSync(c, 0, 1, []int8{7})
		err = errors.Join(err, equal(send.Cancel(), false))
		for !send.Test() || !second.Test() {
			if ctx.Err() != nil {
				return ctx.Err()
			}
		}
		return errors.Join(err, equal(second.Cancel(), false), ranks.WaitAll(ctx, send, second), equal(got, "[7]"))
	})
}

func TestARequestIsStartedAgainWithoutAllocating(t *testing.T) {
	rankstest.Run(t, 1, nil, func(ctx context.Context, c *ranks.Comm) (err error) {
		var send, receive ranks.Request
		out, in := []int{0}, []int{0}
		allocations := testing.AllocsPerRun(100, func() {
			out[0]++
			receive.StartRecv(c, 0, 1, ranks.ViewOf(in))
			send.StartSend(c, 0, 1, ranks.ViewOf(out))
			_, anyErr := ranks.WaitAny(ctx, &receive)
			err = errors.Join(err, anyErr, ranks.WaitAll(ctx, &send, &receive))
		})
		return errors.Join(err, equal(in, out), equal(allocations, 0))
	})
}

func TestTrySendSendsOrDoesNothing(t *testing.T) {
	t.Parallel()
	onEachLink(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 1 {
			err := signal(ctx, c, 0)
			status, recvErr := ranks.Recv(ctx, c, 0, ranks.AnyTag, make([]int, 1))
			return errors.Join(err, recvErr, equal(status.Tag, 1), await(ctx, c, 0))
		}
		err := errors.Join(await(ctx, c, 1), equal(ranks.TrySend(c, 1, 0, make([]int, 1<<17)) || ranks.TrySend(c, 2, 0, []int{1}), false))
		if !ranks.TrySend(c, 1, 1, []int{1}) {
			err = errors.Join(err, ranks.Send(ctx, c, 1, 1, []int{1}))
		}
		return errors.Join(err, signal(ctx, c, 1))
	})
}

func TestEachGoroutineGetsTheMessageThatItClaimed(t *testing.T) {
	t.Parallel()
	lengths := []int{0, 3, 40 << 10, 1<<20 + 1}
	onEachLink(t, 2, func(ctx context.Context, c *ranks.Comm) (err error) {
		if c.Rank() == 1 {
			err = await(ctx, c, 0)
			for _, n := range lengths {
				err = errors.Join(err, ranks.Send(ctx, c, 0, 1, append(make([]byte, n), 9)))
			}
			return err
		}
		early, err := ranks.TryClaim(c, ranks.AnySource, ranks.AnyTag)
		errs := make([]error, len(lengths))
		var takers sync.WaitGroup
		for i := range errs {
			takers.Go(func() { errs[i] = takeClaimed(ctx, c) })
		}
		err = errors.Join(err, equal(early == nil, true), signal(ctx, c, 1))
		takers.Wait()
		return errors.Join(err, errors.Join(errs...))
	})
}

func takeClaimed(ctx context.Context, c *ranks.Comm) error {
	m, err := ranks.Claim(ctx, c, ranks.AnySource, 1)
	if err != nil {
		return err
	}
	var r ranks.Request
	buf := make([]byte, m.Status().Count)
	r.StartRecvClaimed(m, ranks.ViewOf(buf))
	err = equal(described(r.Wait(ctx)), described(m.Status(), nil))
	r.StartRecvClaimed(m, ranks.ViewOf(buf))
	return errors.Join(err, equal(buf[len(buf)-1], 9), expect(errOf(r.Wait(ctx)), nil, "received already"))
}

func TestDeepBuffersHoldWhatBothSendBeforeEitherReceives(t *testing.T) {
	t.Parallel()
	rankstest.Run(t, 2, &ranks.Config{DeepBuffers: true}, func(ctx context.Context, c *ranks.Comm) (err error) {
		const messages = 600 // more than one frame can repay
		peer, buf := 1-c.Rank(), make([]int64, 4<<10)
		for i := 0; i < messages && err == nil; i++ {
			err = ranks.Send(ctx, c, peer, ranks.Tag(i), buf)
		}
		for i := 0; i < messages && err == nil; i++ {
			err = errOf(ranks.Recv(ctx, c, peer, ranks.Tag(i), buf))
		}
		return err
	})
}

func TestALateEndLeavesARestartedRequestAlone(t *testing.T) {
	t.Parallel()
	rankstest.Run(t, 1, nil, func(ctx context.Context, c *ranks.Comm) error {
		r, end := ranks.NewRequest(c)
		ended, cancel := context.WithCancel(ctx)
		cancel()
		err := expect(errOf(r.Wait(ended)), context.Canceled)
		r.StartRecv(c, 0, 0, ranks.ViewOf([]int{0}))
		end(nil)
		return errors.Join(err, equal(r.Over(), false), equal(r.Cancel(), true))
	})
}

func TestARequestIsStartedAgainWhileACloseWaitsForIt(t *testing.T) {
	t.Parallel()
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		time.Sleep(time.Duration(c.Rank()) * 30 * time.Millisecond) // until the other sleeps
		r := collectives.StartBarrier(c)
		var restarter sync.WaitGroup
		restarter.Go(func() {
			for !r.Test() {
				runtime.Gosched()
			}
			r.StartRecv(c, 1-c.Rank(), 0, ranks.ViewOf([]int{0}))
		})
		err := c.PrepareClose(ctx)
		restarter.Wait()
		return errors.Join(err, equal(r.Cancel(), true))
	})
}
