package ranks_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

func described(s ranks.Status, err error) string { return fmt.Sprint(s.Source, s.Tag, s.Count, err) }

func TestNobodyIsInEveryCall(t *testing.T) {
	rankstest.Run(t, 1, nil, func(ctx context.Context, c *ranks.Comm) error {
		const nothing = "-2 -1 0 <nil>"
		buf := []int8{1, 2}
		values, status, err := ranks.RecvNew[triple](ctx, c, ranks.Nobody, 3, 9)
		tried, found, tryErr := ranks.TryProbe(c, ranks.Nobody, 3)
		started := ranks.StartRecv(c, ranks.Nobody, 3, buf)
		<-started.Done()
		return errors.Join(
			equal(described(status, err), nothing), equal(len(values), 0),
			equal(described(tried, tryErr), nothing), equal(found, true),
			equal(described(started.Wait(ctx)), nothing),
			equal(described(ranks.Recv(ctx, c, ranks.Nobody, ranks.AnyTag, buf)), nothing),
			equal(described(ranks.Probe(ctx, c, ranks.Nobody, 3)), nothing),
			ranks.Send(ctx, c, ranks.Nobody, 3, buf), ranks.SendSync(ctx, c, ranks.Nobody, 3, buf),
			errOf(ranks.StartSend(c, ranks.Nobody, 3, buf).Wait(ctx)), errOf(ranks.StartSendSync(c, ranks.Nobody, 3, buf).Wait(ctx)),
			equal(described(ranks.SendRecv(ctx, c, 0, 4, []int8{5}, ranks.Nobody, 3, buf)), nothing), equal(buf, "[1 2]"),
			equal(described(ranks.SendRecv(ctx, c, ranks.Nobody, 3, buf, 0, ranks.AnyTag, buf)), "0 4 1 <nil>"), equal(buf, "[5 2]"),
			expect(ranks.Send(ctx, c, ranks.Nobody, -1, buf), nil, "negative"))
	})
}

func TestProbeLeavesTheFirstMessageThatMatches(t *testing.T) {
	onEachLink(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 1 {
			return errors.Join(await(ctx, c, 0),
				ranks.Send(ctx, c, 0, 1, []int32{1}), ranks.Send(ctx, c, 0, 1, ranks.ViewOf(make([]triple, 1<<17))), await(ctx, c, 0))
		}
		_, early, err := ranks.TryProbe(c, ranks.AnySource, ranks.AnyTag)
		// One of the probes waits before this receive does, which takes the first message all the same.
		other := make(chan string)
		go func() { other <- described(ranks.Probe(ctx, c, ranks.AnySource, 1)) }()
		time.Sleep(time.Millisecond)
		first := ranks.StartRecv(c, 1, 1, []int32{0})
		const second = "1 1 131072 <nil>"
		err = errors.Join(err, equal(early, false), signal(ctx, c, 1),
			equal(described(ranks.Probe(ctx, c, 1, ranks.AnyTag)), second), equal(<-other, second),
			equal(described(ranks.Probe(ctx, c, 1, 1)), second), errOf(first.Wait(ctx)))
		_, otherTag, _ := ranks.TryProbe(c, 1, 2)
		_, otherRank, _ := ranks.TryProbe(c, 0, 1)
		_, status, recvErr := ranks.RecvNew[triple](ctx, c, 1, 1, 1<<17)
		_, left, _ := ranks.TryProbe(c, 1, 1)
		return errors.Join(err, equal(described(status, recvErr), second), equal(otherTag || otherRank || left, false), signal(ctx, c, 1))
	})
}

// While a caller polls, the background goroutine leaves the links to it.
func TestPollingAloneFindsMessages(t *testing.T) {
	onEachLink(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		for round := range 10 {
			to := []int{1 - c.Rank(), c.Rank()}[round%2]
			send := ranks.StartSend(c, to, ranks.Tag(round), make([]int16, round))
			for found := false; !found; {
				var err error
				if _, found, err = ranks.TryProbe(c, ranks.AnySource, ranks.Tag(round)); err != nil {
					return err
				}
			}
			if err := errors.Join(errOf(ranks.Recv(ctx, c, to, ranks.Tag(round), make([]int16, round))), errOf(send.Wait(ctx))); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestProbeEndsWithItsContextOrItsComm(t *testing.T) {
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 1 {
			err := await(ctx, c, 0)
			c.Revoke(errors.New("enough"))
			return err
		}
		brief, cancel := context.WithTimeout(ctx, 5*time.Millisecond)
		defer cancel()
		_, _, wrong := ranks.TryProbe(c, 2, 0)
		err := errors.Join(expect(wrong, nil, "TryProbe", "no rank 2"), expect(errOf(ranks.Probe(ctx, c, 0, -2)), nil, "negative"),
			expect(errOf(ranks.Probe(brief, c, 1, 0)), context.DeadlineExceeded), signal(ctx, c, 1),
			expect(errOf(ranks.Probe(ctx, c, 1, 0)), ranks.ErrRevoked, "Probe", "enough"))
		_, _, failed := ranks.TryProbe(c, 1, 0)
		return errors.Join(err, expect(failed, ranks.ErrRevoked))
	})
}

func TestSendSyncWaitsForItsReceive(t *testing.T) {
	onEachLink(t, 2, func(ctx context.Context, c *ranks.Comm) (err error) {
		for _, to := range []int{1 - c.Rank(), c.Rank()} {
			for _, sent := range [][]uint8{{}, {7}} {
				send := ranks.StartSendSync(c, to, 1, sent)
				// Both have probed, and neither has received, until the second round trip is over.
				err = errors.Join(err, errOf(ranks.Probe(ctx, c, to, 1)), errOf(ranks.SendRecv(ctx, c, to, 2, sent[:0], to, 2, sent[:0])))
				select {
				case <-send.Done():
					return fmt.Errorf("a send of %d bytes to rank %d ended with no receive", len(sent), to)
				default:
				}
				err = errors.Join(err, errOf(ranks.SendRecv(ctx, c, to, 2, sent[:0], to, 2, sent[:0])))
				got, _, recvErr := ranks.RecvNew[uint8](ctx, c, to, 1, 1)
				err = errors.Join(err, recvErr, equal(got, sent), errOf(send.Wait(ctx)))
			}
		}
		return err
	})
}

func TestProbeAndSendSyncAreNamedInADeadlock(t *testing.T) {
	t.Parallel()
	log := make(warnings, 8)
	rankstest.Run(t, 2, &ranks.Config{StallTimeout: time.Second, Logger: log.logger()}, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 0 {
			return expect(ranks.SendSync(ctx, c, 1, 4, []int8{0}), ranks.ErrRevoked, "deadlock")
		}
		return expect(errOf(ranks.Probe(ctx, c, 0, 5)), ranks.ErrRevoked, "deadlock")
	})
	check(t, expect(errors.New(<-log), nil, "deadlock", "SendSync (tag 4) at ranks/probe_test.go:", "Probe (tag 5) at ranks/probe_test.go:"))
}
