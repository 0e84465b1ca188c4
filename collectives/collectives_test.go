package collectives_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"go.uber.org/goleak"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/transport"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A setup is links and hosts. Each layout of hosts has its own algorithms.
type setup struct {
	name     string
	links    []string
	settings override.Settings
}

func hosts(of func(rank int) int) func(int) string {
	return func(rank int) string { return fmt.Sprint("node", of(rank)) }
}

var (
	ownHosts   = hosts(func(rank int) int { return rank })
	threeAHost = hosts(func(rank int) int { return rank / 3 })
	twoHosts   = hosts(func(rank int) int { return rank % 2 })

	setups = []setup{
		{"tcp", []string{"tcp"}, override.Settings{Host: ownHosts}},
		{"shm where there is any", nil, override.Settings{}},
		{"three a host with no eager sends", nil, override.Settings{Host: threeAHost, NoEager: true}},
		{"mux dealt to two hosts", []string{"mux"}, override.Settings{Host: twoHosts}},
	}
)

// overridden passes settings to rankstest.Run.
type overridden struct {
	testing.TB
	settings override.Settings
}

func (o overridden) Context() context.Context { return override.With(o.TB.Context(), o.settings) }

func (s setup) run(t *testing.T, n int, f call) {
	t.Run(fmt.Sprintf("%s/%d", s.name, n), func(t *testing.T) {
		rankstest.Run(overridden{t, s.settings}, n, &ranks.Config{Transport: transport.Config{Links: s.links}}, f)
	})
}

// onEachLink runs f in jobs of the given sizes.
func onEachLink(t *testing.T, sizes []int, f call) {
	for _, s := range setups {
		for _, n := range sizes {
			s.run(t, n, f)
		}
	}
}

func same[T ranks.Element](got, want []T) error {
	if len(got) != len(want) {
		return fmt.Errorf("got a length of %d, want %d", len(got), len(want))
	}
	if bytes.Equal(elem.SpanOf(got).Bytes, elem.SpanOf(want).Bytes) {
		return nil
	}
	i := 0
	for got[i] == want[i] {
		i++
	}
	return fmt.Errorf("index %d of %d is %v, want %v", i, len(got), got[i], want[i])
}

// tryAll tries every collective on each length in bytes, rounded up to whole
// elements of a random type.
func tryAll(seed uint64, lengths ...int) call {
	return func(ctx context.Context, c *ranks.Comm) error {
		random := rand.New(rand.NewPCG(seed, uint64(c.Size())))
		for _, length := range lengths {
			for _, f := range everyCollective {
				k := kinds[random.IntN(len(kinds))]
				if err := f.run(ctx, c, random, k, k.ops[random.IntN(len(k.ops))], (length+k.Size()-1)/k.Size()); err != nil {
					return err
				}
			}
		}
		return collectives.Barrier(ctx, c)
	}
}

var (
	jobSizes     = []int{1, 2, 3, 5, 12, 17}
	everySize    = []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17}
	raceDetector bool
)

func TestMatchSerialReference(t *testing.T) {
	onEachLink(t, jobSizes, tryAll(1, 0, 1, 520, 40_001))
}

func TestLongBuffersMatchSerialReference(t *testing.T) {
	onEachLink(t, []int{2, 4}, tryAll(2, 300_001, 2<<20+24))
}

func TestEveryTypeAndOp(t *testing.T) {
	setups[0].run(t, 3, func(ctx context.Context, c *ranks.Comm) error {
		random := rand.New(rand.NewPCG(3, 3))
		for _, f := range everyCollective {
			for _, k := range kinds {
				ops := k.ops
				if !f.reduces {
					ops = []ranks.Op{ranks.Sum}
				}
				for _, op := range ops {
					if err := f.run(ctx, c, random, k, op, 301); err != nil {
						return err
					}
				}
			}
		}
		return nil
	})
}

// A Comm from Split has hosts in an order of its own.
func TestSplitCommsMatchSerialReference(t *testing.T) {
	setups[2].run(t, 11, func(ctx context.Context, c *ranks.Comm) error {
		part, err := c.Split(ctx, c.Rank()%5/3, c.Rank()*7%11)
		if err != nil {
			return err
		}
		return errors.Join(tryAll(4, 100, 50_000)(ctx, part), part.Close(ctx))
	})
}
