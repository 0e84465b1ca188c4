package control

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/ranks/internal/roster"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func listen(t *testing.T) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l
}

// cable carries one connection, and once cut swallows all that passes.
type cable struct {
	to  io.Writer
	cut *atomic.Bool
}

func (c cable) Write(p []byte) (int, error) {
	if c.cut.Load() {
		return len(p), nil
	}
	return c.to.Write(p)
}

func layCable(t *testing.T, target string, cut *atomic.Bool) string {
	l := listen(t)
	var wg sync.WaitGroup
	t.Cleanup(wg.Wait)
	wg.Go(func() {
		near, err := l.Accept()
		if err != nil {
			return
		}
		defer near.Close()
		far, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		defer far.Close()
		var both sync.WaitGroup
		both.Go(func() { _, _ = io.Copy(cable{far, cut}, near) })
		both.Go(func() { _, _ = io.Copy(cable{near, cut}, far) })
		both.Wait()
	})
	return l.Addr().String()
}

func TestCutOffRankIsNamedOnBothSides(t *testing.T) {
	hub := listen(t)
	var cut atomic.Bool
	addrs := []string{hub.Addr().String(), hub.Addr().String(), layCable(t, hub.Addr().String(), &cut)}
	var notices [3]chan Notice
	var wg sync.WaitGroup
	for rank, addr := range addrs {
		notices[rank] = make(chan Notice, 8)
		wg.Go(func() {
			c, err := Join(t.Context(), Config{
				Rank: rank, Size: 3, Secret: "s", Addrs: []string{addr}, LostAfter: 1600 * time.Millisecond,
				Self: roster.Member{Offer: link.Offer{Host: fmt.Sprint("node", rank)}},
			}, hub)
			if err != nil {
				t.Error(err)
				return
			}
			c.Watch(Hooks{Hear: func(n Notice) { notices[rank] <- n }, Dial: func(context.Context, int) (net.Conn, error) { return nil, io.EOF }})
			t.Cleanup(func() { c.Close(io.EOF) })
		})
	}
	wg.Wait()
	if t.Failed() {
		return
	}
	cut.Store(true)
	// Ranks 0 and 1 have been just as silent, but for their heartbeats.
	for rank, blamed := range []int{2, 2, 0} {
		n := <-notices[rank]
		if want := fmt.Sprintf("rank %d (node%d) stopped answering", blamed, blamed); n.Kind != Lost || !strings.HasPrefix(n.Text, want) {
			t.Errorf("rank %d got %+v, want %q", rank, n, want)
		}
	}
}

// Rank 1 takes over at once, as after word that only it got from rank 0. The
// others may need longer than regroupBeats to find rank 0 silent.
func TestNewHubWaitsLongerForRanksThatAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const lostAfter = time.Second
		h := newHub(Config{Rank: 1, LostAfter: lostAfter}, nil)
		defer h.close(0)
		h.begin(roster.New([]*roster.Member{{}, {}, {}, {}}))
		h.active = true
		h.dial = func(ctx context.Context, rank int) (net.Conn, error) {
			if rank == 3 {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			conn, _ := net.Pipe()
			return conn, nil
		}
		h.wg.Go(h.awaitRanks)
		for _, want := range []string{"[2 3]", "[2]", "[]"} {
			time.Sleep(lostAfter)
			h.mu.Lock()
			if got := fmt.Sprint(h.absent()); got != want {
				t.Errorf("it waits for %s, want %s", got, want)
			}
			h.mu.Unlock()
		}
	})
}

// Rank 1 froze as it took over, so that ranks 2 and 3 went on to look elsewhere.
func TestNewHubThatMostRanksPassedOverStepsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHub(Config{Rank: 1, LostAfter: time.Second}, nil)
		defer h.close(0)
		h.begin(roster.New([]*roster.Member{{}, {}, {}, {}}))
		h.record(lost(0, "it died"))
		h.active = true
		h.dial = func(context.Context, int) (net.Conn, error) {
			conn, _ := net.Pipe()
			return conn, nil
		}
		h.awaitRanks()
		if live := fmt.Sprint(h.known.live()); live != "[2 3]" {
			t.Errorf("%s are left", live)
		}
	})
}
