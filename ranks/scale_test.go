package ranks_test

import (
	"fmt"
	"math/rand/v2"
	"net"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/ranks"
)

// countingListener counts the connections that it accepts.
type countingListener struct {
	net.Listener
	accepted atomic.Int32
}

func (l *countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		l.accepted.Add(1)
	}
	return conn, err
}

func TestRankZeroMeetsOneRankOfEachHost(t *testing.T) {
	const hosts, perHost, size = 8, 5, 8 * 5
	l := &countingListener{Listener: listen(t)}
	host := func(rank int) string { return ownHost(rank / perHost) }
	ctx := override.With(t.Context(), override.Settings{Listener: l, Host: host, Hidden: true})
	comms := make([]*ranks.Comm, size)
	together(t, size, func(rank int) (err error) {
		cfg := ranks.Config{Rank: rank, Size: size, Addr: l.Addr().String(), Secret: "s", LostAfter: time.Hour}
		if comms[rank], err = ranks.Join(ctx, &cfg); err == nil {
			t.Cleanup(leaving(comms[rank]))
		}
		return err
	})
	if got := l.accepted.Load(); got != hosts && runtime.GOOS == "linux" {
		t.Errorf("rank 0 was dialled %d times from %d hosts", got, hosts)
	}

	// All but one rank of a host leave in turn, and so most likely its relay.
	random := rand.New(rand.NewPCG(20, 6))
	first := perHost * (1 + random.IntN(hosts-1))
	for left := range perHost - 1 {
		i := first + random.IntN(perHost-left)
		says := fmt.Sprint(comms[i].Member(i), " left the job")
		check(t, comms[i].Leave(ctx))
		comms = slices.Delete(comms, i, i+1)
		together(t, len(comms), func(i int) error {
			_, err := ranks.Recv(ctx, comms[i], ranks.AnySource, 0, []byte{})
			return expect(err, ranks.ErrRankLost, says)
		})
		replaceAll(t, comms, (*ranks.Comm).Shrink)
	}

	// So many ranks close over a tree, which must wait for the last as any barrier does.
	var closing atomic.Int32
	late := random.IntN(len(comms))
	together(t, len(comms), func(i int) error {
		sum := []int{1}
		if err := collectives.AllReduce(ctx, comms[i], sum, sum, ranks.Sum); err != nil || sum[0] != len(comms) {
			return fmt.Errorf("the sum is %d: %w", sum[0], err)
		}
		part, err := comms[i].Subset(ctx, upTo(len(comms)))
		if err != nil {
			return err
		}
		if i == late {
			time.Sleep(50 * time.Millisecond)
		}
		closing.Add(1)
		if err := part.Close(ctx); err != nil || int(closing.Load()) != len(comms) {
			return fmt.Errorf("rank %d closed when %d had begun to: %w", i, closing.Load(), err)
		}
		return comms[i].Close(ctx)
	})
}

func upTo(n int) (numbers []int) {
	for i := range n {
		numbers = append(numbers, i)
	}
	return numbers
}
