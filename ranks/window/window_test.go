package window

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/transport"
)

func TestMain(m *testing.M) {
	if task := os.Getenv(childVariable); task != "" {
		os.Exit(runChild(task))
	}
	goleak.VerifyTestMain(m)
}

// setup is where the ranks of a job are, and how they reach each other.
type setup struct {
	name      string
	perHost   int
	links     []string
	noEager   bool
	lend      bool // two ranks in three make their part of a slice
	lostAfter time.Duration
}

var (
	oneHost = setup{name: "shm", perHost: 100}
	overTCP = setup{name: "tcp", perHost: 100, links: []string{"tcp"}}
	inPairs = setup{name: "mixed", perHost: 2}
	overMux = setup{name: "mux", perHost: 1, links: []string{"mux"}}
	lending = setup{name: "own memory", perHost: 3, lend: true}
	setups  = []setup{
		oneHost, overTCP, inPairs, lending, overMux,
		{name: "no eager sends", perHost: 1, noEager: true},
	}
)

func (l setup) host(rank int) string { return fmt.Sprint("node", rank/l.perHost) }

// placed passes a setup to rankstest.Run.
type placed struct {
	testing.TB
	setup setup
}

type lendKey struct{}

func (p placed) Context() context.Context {
	return override.With(context.WithValue(p.TB.Context(), lendKey{}, p.setup.lend), override.Settings{Host: p.setup.host, NoEager: p.setup.noEager})
}

func (l setup) run(t *testing.T, size int, f func(context.Context, *ranks.Comm) error) {
	t.Helper()
	rankstest.Run(placed{t, l}, size, &ranks.Config{Transport: transport.Config{Links: l.links}, LostAfter: l.lostAfter}, f)
}

func onEachSetup(t *testing.T, size int, f func(context.Context, *ranks.Comm) error) {
	for _, l := range setups {
		t.Run(l.name, func(t *testing.T) { l.run(t, size, f) })
	}
}

func lends(ctx context.Context, rank int) bool { return ctx.Value(lendKey{}) == true && rank%3 != 2 }

// open returns a window of zeros, in the memory that the setup asks for.
func open[T any](ctx context.Context, c *ranks.Comm, n int) (*Window[T], error) {
	if lends(ctx, c.Rank()) {
		return OverSlice(ctx, c, make([]T, n+1)[1:]) // which need not start on a word
	}
	return New[T](ctx, c, n)
}

// using runs f on a new window, and closes it.
func using[T any](ctx context.Context, c *ranks.Comm, n int, f func(*Window[T]) error) error {
	w, err := open[T](ctx, c, n)
	if err != nil {
		return err
	}
	if err := f(w); err != nil {
		c.Revoke(err)
		_ = w.Close(ctx) // it would only repeat err
		return err
	}
	return w.Close(ctx)
}

// expect returns nil if err is an OpError of a kind, unless that is nil, and
// says words.
func expect(err, kind error, words ...string) error {
	if !errors.As(err, new(*ranks.OpError)) || kind != nil && !errors.Is(err, kind) {
		return fmt.Errorf("got %q, want %q with %q", fmt.Sprint(err), fmt.Sprint(kind), words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			return fmt.Errorf("%q does not say %q", err.Error(), word)
		}
	}
	return nil
}

func errOf[T any](_ T, err error) error { return err }

func equal(what string, got, want any) error {
	if g, w := fmt.Sprint(got), fmt.Sprint(want); g != w {
		return fmt.Errorf("%s is %s, want %s", what, g, w)
	}
	return nil
}

func TestPartsStartZeroAndMayDifferInLength(t *testing.T) {
	onEachSetup(t, 4, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, c.Rank(), func(w *Window[int16]) error {
			err := equal("Local", w.Local(), make([]int16, c.Rank()))
			for i := range w.Local() {
				w.Local()[i] = int16(c.Rank())
			}
			err = errors.Join(err, w.Fence(ctx))
			for rank, want := range []string{"[]", "[1]", "[2 2]", "[3 3 3]"} {
				got := make([]int16, w.Len(rank))
				err = errors.Join(err, Get(ctx, w, rank, 0, ranks.ViewOf(got)), equal("a part", got, want))
			}
			return err
		})
	})
}

func TestAJobOfOneReachesItself(t *testing.T) {
	oneHost.run(t, 1, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, 3, func(w *Window[float64]) error {
			return errors.Join(Put(ctx, w, 0, 1, []float64{2, 3}), w.Fence(ctx), equal("Local", w.Local(), "[0 2 3]"))
		})
	})
}

func TestWindowsOnPartsOfAJobStayApart(t *testing.T) {
	onEachSetup(t, 4, func(ctx context.Context, c *ranks.Comm) error {
		half, err := c.Split(ctx, c.Rank()%2, -c.Rank())
		if err != nil {
			return err
		}
		return using(ctx, c, 1, func(whole *Window[int32]) error {
			return using(ctx, half, 1, func(w *Window[int32]) error {
				own := []int32{int32(c.Rank())}
				return errors.Join(half.Close(ctx), // which a window outlives
					Put(ctx, w, 1-half.Rank(), 0, own), Put(ctx, whole, 3-c.Rank(), 0, own), w.Fence(ctx), whole.Fence(ctx),
					equal("the half's", w.Local()[0], c.Rank()^2), equal("the whole's", whole.Local()[0], 3-c.Rank()))
			})
		})
	})
}

func TestMemoryIsSharedExactlyOverTheShmLink(t *testing.T) {
	for _, l := range setups {
		l.run(t, 4, func(ctx context.Context, c *ranks.Comm) error {
			return using(ctx, c, 1, func(w *Window[uint8]) (err error) {
				for rank, p := range w.core.parts {
					together := runtime.GOOS == "linux" && l.links == nil && l.host(rank) == l.host(c.Rank()) && !lends(ctx, rank)
					err = errors.Join(err, equal(fmt.Sprint(l.name, ": mapping of rank ", rank), p.remote == nil, together || rank == c.Rank()))
				}
				return err
			})
		})
	}
}

func TestCallsCompleteWhileTheTargetMakesNone(t *testing.T) {
	const long = 1 << 18
	onEachSetup(t, 3, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, 1+long, func(w *Window[int64]) error {
			if c.Rank() == 0 {
				for { // a call on its own part does none of the library's I/O
					if finished, err := FetchAdd(ctx, w, 0, 0, 0); err != nil || finished == 2 {
						return err
					}
					runtime.Gosched()
				}
			}
			at, sent, got := 1+(c.Rank()-1)*long/2, make([]int64, long/2), make([]int64, long/2)
			sent[long/2-1] = 21
			return errors.Join(
				w.Lock(ctx, 0), Put(ctx, w, 0, at, sent), w.Unlock(ctx, 0), Accumulate(ctx, w, 0, at, sent, ranks.Sum), w.Flush(ctx, 0),
				errOf(CompareAndSwap(ctx, w, 0, at, 0, 7)), Get(ctx, w, 0, at, got),
				equal("what came back", []int64{got[0], got[long/2-1]}, "[7 42]"), errOf(FetchAdd(ctx, w, 0, 0, 1)))
		})
	})
}
