//go:build linux && rdma

package rdma

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/link/rdmalink"
	"github.com/goclust/goclust/internal/testkit/softroce"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/ranks/window"
	"github.com/goclust/goclust/transport"
)

// inPair runs f on two connected ranks, each with its end of the link.
func inPair(t *testing.T, encrypt bool, f func(context.Context, *ranks.Comm, *link) error) {
	begin(t)
	var ends sync.Map
	softroce.Intercept(t, func(connect softroce.Connector) softroce.Connector {
		return func(ctx context.Context, conn *net.TCPConn, pair rdmalink.Pair) (rdmalink.Link, error) {
			l, err := connect(ctx, conn, pair)
			ends.Store(pair.LocalRank, l)
			return l, err
		}
	})
	cfg := &ranks.Config{StallTimeout: time.Minute, Transport: transport.Config{Links: []string{"rdma"}, Plaintext: !encrypt}}
	rankstest.Run(t, 2, cfg, func(ctx context.Context, c *ranks.Comm) error {
		if err := collectives.Barrier(ctx, c); err != nil {
			return err
		}
		l, _ := ends.Load(c.Rank())
		return f(ctx, c, l.(*link))
	})
}

func pingPong(ctx context.Context, c *ranks.Comm, buf []byte) error {
	if c.Rank() == 0 {
		return cmp.Or(ranks.Send(ctx, c, 1, 0, buf), errOf(ranks.Recv(ctx, c, 1, 0, buf)))
	}
	return cmp.Or(errOf(ranks.Recv(ctx, c, 0, 0, buf)), ranks.Send(ctx, c, 0, 0, buf))
}

func errOf[T any](_ T, err error) error { return err }

// This prints the table of docs/rdma.md. Requests and copies are rank 0's, in the
// median call.
func TestRDMACostOfEachCall(t *testing.T) {
	inPair(t, false, func(ctx context.Context, c *ranks.Comm, l *link) error {
		const short, medium, long, header = 8, 16 << 10, 2 << 20, 64
		plain, registered := make([]byte, long), make([]byte, long)
		defer ranks.Register(registered)()
		w, err := window.New[byte](ctx, c, long)
		if err != nil {
			return err
		}
		trip := func(buf []byte) error { return pingPong(ctx, c, buf) }
		sum := func(buf []byte) error { return collectives.AllReduce(ctx, c, buf, buf, ranks.Sum) }
		put := func(buf []byte) error { return cmp.Or(window.Put(ctx, w, 1, 0, buf), w.Flush(ctx)) }
		get := func(buf []byte) error { return window.Get(ctx, w, 1, 0, buf) }
		for _, k := range []struct {
			name                 string
			call                 func([]byte) error
			buf                  []byte
			mostPosts, mostBytes uint64
		}{
			{"send and receive", trip, plain[:short], 1, 2 * header},
			{"send and receive", trip, plain[:medium], 1, 2*medium + header},
			{"send and receive, registered", trip, registered[:medium], 1, medium + header},
			{"send and receive", trip, plain, 48, 2*long + 4*header},
			{"send and receive, registered", trip, registered, 5, 3 * header},
			{"allreduce in place", sum, plain[:medium], 1, medium + header},
			{"allreduce in place, registered", sum, registered[:medium], 1, header},
			{"put and flush", put, plain[:short], 2, short + 1},
			{"put and flush", put, plain, 18, long + 1},
			{"put and flush, registered", put, registered, 3, 1},
			{"get", get, plain, 17, long},
			{"get, registered", get, registered, 2, 0},
		} {
			runs := 40
			if len(k.buf) == long {
				runs = 6
			}
			posts, copies, made := make([]uint64, 0, runs), make([]uint64, 0, runs), 0
			var took time.Duration
			measure := func() {
				posted, copied, start := l.posted, l.copiedOut+l.copiedIn, time.Now()
				err = cmp.Or(err, k.call(k.buf))
				took = time.Since(start)
				posts = append(posts, l.posted-posted)
				copies = append(copies, l.copiedOut+l.copiedIn-copied)
				if len(posts) == 1 {
					made = l.made
				}
			}
			allocations := math.Inf(1)
			switch {
			case c.Rank() == 0:
				for range runs / 2 {
					// It calls twice, and counts for both ranks. A long wait is recorded, for stall reports.
					if n := testing.AllocsPerRun(1, measure); n == 0 || took < 100*time.Millisecond {
						allocations = min(allocations, n)
					}
				}
			case !strings.HasPrefix(k.name, "put") && !strings.HasPrefix(k.name, "get"):
				for range runs {
					measure()
				}
			}
			if err = cmp.Or(err, collectives.Barrier(ctx, c)); err != nil || c.Rank() == 1 {
				continue
			}
			slices.Sort(posts)
			slices.Sort(copies)
			t.Logf("%-32s %8d B: %2d requests, %7d B copied, %v allocations", k.name, len(k.buf), posts[runs/2], copies[runs/2], allocations)
			// The cheapest call is held to the bound, as a loaded machine may delay any other.
			if posts[0] > k.mostPosts || copies[0] > k.mostBytes || l.made != made || allocations > 0 && !math.IsInf(allocations, 1) {
				t.Errorf("that is more than %d requests, %d B or no allocation, or it registered again (%d times)", k.mostPosts, k.mostBytes, l.made-made)
			}
		}
		return errors.Join(err, w.Close(ctx))
	})
}

// The last lengths end in a piece that is copied, after pieces that were lent.
func TestRDMALengthsAroundEveryThreshold(t *testing.T) {
	inPair(t, false, func(ctx context.Context, c *ranks.Comm, _ *link) error {
		want, got := make([]byte, maxRing+maxChunk), make([]byte, maxRing+maxChunk)
		_, _ = rand.NewChaCha8([32]byte{}).Read(want)
		defer ranks.Register(want)()
		for _, registered := range []bool{false, true} {
			if registered {
				defer ranks.Register(got)()
			}
			for i, n := range []int{0, 64, 65, lendFrom - 1, lendFrom, maxChunk - 64, maxChunk - 63, maxRing - 100, maxRing, maxRing + 20} {
				var err error
				clear(got)
				if c.Rank() == 0 {
					err = ranks.Send(ctx, c, 1, 0, want[i:][:n])
				} else {
					_, err = ranks.Recv(ctx, c, 0, 0, got[1:])
					if !bytes.Equal(got[1:][:n], want[i:][:n]) || got[0] != 0 || got[n+1] != 0 {
						err = cmp.Or(err, fmt.Errorf("%d bytes arrived changed", n))
					}
				}
				if err = cmp.Or(err, collectives.Barrier(ctx, c)); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// Rank 0's puts go on while both close, so the memory cannot be taken back at once.
func TestRDMAAClosedWindowIsOutOfReach(t *testing.T) {
	inPair(t, false, func(ctx context.Context, c *ranks.Comm, l *link) error {
		for range 10 {
			w, err := window.New[byte](ctx, c, 1000)
			if err != nil {
				return err
			}
			put := func() error { return window.Put(ctx, w, 1-c.Rank(), 0, make([]byte, 1000)) }
			err = cmp.Or(put(), w.Fence(ctx))
			before, ended := l.registrations(), make(chan error)
			go func() {
				var err error
				for ; err == nil; runtime.Gosched() {
					err = put()
				}
				ended <- err
			}()
			err = cmp.Or(err, w.Close(ctx))
			if after, last := l.registrations(), <-ended; err != nil || before != 1 || after != 0 || !errors.Is(last, ranks.ErrClosed) {
				return fmt.Errorf("%d registrations before Close and %d after, which gave %w and a put %w", before, after, err, last)
			}
		}
		return nil
	})
}

func (p *pins) registrations() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.all)
}

func TestRDMAAWaitingRankSleeps(t *testing.T) {
	used := func() time.Duration {
		var usage unix.Rusage
		_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // the arguments are good
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	inPair(t, false, func(ctx context.Context, c *ranks.Comm, _ *link) error {
		const spell = 200 * time.Millisecond
		least := spell
		for tries := 0; c.Rank() == 0 && least > spell/4 && tries < 20; tries++ {
			before := used()
			time.Sleep(spell)
			least = min(least, used()-before)
		}
		if c.Rank() == 0 && least > spell/4 {
			t.Errorf("waiting for %v took %v of processor time", spell, least)
		}
		return pingPong(ctx, c, make([]byte, 1))
	})
}

func TestRDMAEncryptionLeavesNothingInTheClear(t *testing.T) {
	secret := []byte("attack at dawn. ")
	for _, encrypt := range []bool{false, true} {
		inPair(t, encrypt, func(ctx context.Context, c *ranks.Comm, l *link) error {
			buf := bytes.Repeat(secret, 4<<10)
			defer ranks.Register(buf)()
			w, err := window.New[byte](ctx, c, len(buf))
			if err != nil {
				return err
			}
			err = errors.Join(pingPong(ctx, c, buf), window.Put(ctx, w, 1-c.Rank(), 0, buf), w.Fence(ctx))
			// With nothing else registered, all that crossed the wire went through l.memory.
			if seen := bytes.Contains(l.memory, secret); seen == encrypt || (l.made == 0) != encrypt || !bytes.Equal(w.Local(), buf) {
				t.Errorf("encrypting %v: in the clear %v, %d registrations, and %.16q arrived", encrypt, seen, l.made, w.Local())
			}
			return errors.Join(err, w.Close(ctx))
		})
	}
}

// Whichever rank gives up, neither card may touch a buffer once its call is over,
// and the connection must stay good for other Comms.
func TestRDMACancellingInsideATransfer(t *testing.T) {
	softroce.Need(t)
	softroce.Shape(t, "netem delay 5ms limit 100000")
	inPair(t, false, func(ctx context.Context, c *ranks.Comm, l *link) error {
		buf := make([]byte, 3*maxFlying)
		defer ranks.Register(buf)()
		for quitter := range 2 {
			part, err := c.Split(ctx, 0, 0)
			if err != nil {
				return err
			}
			ending, cancel := context.WithCancel(ctx)
			var watcher sync.WaitGroup
			before := l.posted
			if c.Rank() == quitter {
				watcher.Go(func() { // until the Target frame has left, or the first WRITE
					for l.posted < before+uint64(2-quitter) && ending.Err() == nil {
						time.Sleep(time.Millisecond)
					}
					cancel()
				})
			}
			if c.Rank() == 0 {
				err = ranks.Send(ending, part, 1, 0, buf)
			} else {
				_, err = ranks.Recv(ending, part, 0, 0, buf)
			}
			for i := 0; i < len(buf); i += 4096 {
				buf[i] = byte(c.Rank() + 1)
			}
			cancel()
			watcher.Wait()
			if !errors.Is(err, ranks.ErrRevoked) && c.Rank() == quitter {
				return fmt.Errorf("cancelling gave %w", err)
			}
			_ = part.Close(ctx) // it would only repeat err
			if err := collectives.Barrier(ctx, c); err != nil {
				return err
			}
			if other := byte(2 - c.Rank()); bytes.IndexByte(buf, other) >= 0 || bytes.Count(buf, []byte{3 - other}) != len(buf)/4096 {
				return errors.New("the buffer was used after its call")
			}
			clear(buf)
		}
		return nil
	})
}

func TestRDMAOutlastsAShortOutage(t *testing.T) {
	inPair(t, true, func(ctx context.Context, c *ranks.Comm, _ *link) error {
		if c.Rank() == 1 {
			return pingPong(ctx, c, make([]byte, 1))
		}
		sent := make(chan error)
		t.Run("outage", func(t *testing.T) { // its end mends the wire
			softroce.Shape(t, "netem loss 100%")
			go func() { sent <- pingPong(ctx, c, make([]byte, 1)) }()
			time.Sleep(jobenv.DefaultLostAfter * 3 / 4)
		})
		return <-sent
	})
}

func TestRDMAFaultsAreNamedInTime(t *testing.T) {
	for cause, strike := range map[string]func(*testing.T, *link){
		"the port is down":              func(t *testing.T, _ *link) { softroce.Unplug(t) },
		"nothing sent was acknowledged": func(t *testing.T, _ *link) { softroce.Shape(t, "netem loss 100%") },
		"the card is on fire":           func(_ *testing.T, l *link) { l.raise(errors.New("the card is on fire")) },
	} {
		t.Run(cause, func(t *testing.T) {
			struck := make(chan struct{})
			inPair(t, false, func(ctx context.Context, c *ranks.Comm, l *link) (err error) {
				buf := make([]byte, 16<<10)
				defer ranks.Register(buf)()
				if c.Rank() == 0 {
					strike(t, l)
					close(struck)
				}
				<-struck
				ctx, cancel := context.WithTimeout(ctx, 3*jobenv.DefaultLostAfter)
				defer cancel()
				start := time.Now()
				for err == nil {
					err = collectives.AllReduce(ctx, c, buf, buf, ranks.Sum)
				}
				t.Logf("after %v: %v", time.Since(start), err)
				if op, ok := errors.AsType[*ranks.OpError](err); !ok || !errors.Is(err, ranks.ErrRankLost) || len(op.Peers) == 0 || !strings.Contains(err.Error(), cause) {
					t.Errorf("got %v", err)
				}
				_ = c.Close(ctx) // it would only repeat err
				return nil
			})
		})
	}
}
