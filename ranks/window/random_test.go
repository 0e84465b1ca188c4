package window

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

// Each part has sums that all ranks add to, and then a stripe for each origin.
// So an origin knows at every moment what its own stripes must hold.
const sumsLength, stripeLength = 10_000, 20_000

type randomOrigin struct {
	ctx     context.Context
	w       *Window[uint32]
	random  *rand.Rand
	noise   []uint32
	stripe  int        // the offset of this origin's
	stripes [][]uint32 // by target
	added   []uint32   // to the sums of all targets
}

// randomAccess makes random calls to random ranks, and checks all that they read
// and leave.
func randomAccess(ctx context.Context, c *ranks.Comm, seed uint64) error {
	return using(ctx, c, sumsLength+c.Size()*stripeLength, func(w *Window[uint32]) error {
		o := randomOrigin{
			ctx: ctx, w: w, random: rand.New(rand.NewPCG(seed, uint64(c.Rank()))), noise: make([]uint32, 2*stripeLength),
			stripe: sumsLength + c.Rank()*stripeLength, added: make([]uint32, c.Size()*sumsLength),
		}
		for i := range o.noise {
			o.noise[i] = o.random.Uint32()
		}
		for range c.Size() {
			o.stripes = append(o.stripes, make([]uint32, stripeLength))
		}
		for range 3 {
			for range 40 {
				if err := o.call(o.random.IntN(c.Size())); err != nil {
					return err
				}
			}
			if err := w.Fence(ctx); err != nil {
				return err
			}
		}
		err := collectives.AllReduce(ctx, c, o.added, o.added, ranks.Sum)
		if !slices.Equal(w.Local()[:sumsLength], o.added[c.Rank()*sumsLength:][:sumsLength]) {
			err = errors.Join(err, errors.New("the sums are wrong"))
		}
		for target := range o.stripes {
			err = errors.Join(err, o.read(target, 0, stripeLength, false))
		}
		return err
	})
}

// span is mostly short, and sometimes of 63 KiB.
func (o *randomOrigin) span(limit int) (at, n int) {
	n = o.random.IntN(1 << o.random.IntN(16))
	if o.random.IntN(20) == 0 {
		n = 1024 * 63 / 4
	}
	n = min(n, limit)
	return o.random.IntN(limit - n + 1), n
}

func (o *randomOrigin) call(target int) error {
	at, n := o.span(stripeLength)
	src, added := o.noise[o.random.IntN(stripeLength):], o.added[target*sumsLength:]
	switch choice := o.random.IntN(10); choice {
	case 0, 1, 2:
		copy(o.stripes[target][at:], src[:n])
		return Put(o.ctx, o.w, target, o.stripe+at, src[:n])
	case 3, 4, 5:
		return o.read(target, at, n, choice == 5)
	case 6, 7:
		at, n = o.span(sumsLength)
		for i, value := range src[:n] {
			added[at+i] += value
		}
		return Accumulate(o.ctx, o.w, target, at, src[:n], ranks.Sum)
	case 8:
		added[at%8] += src[0]
		return errOf(FetchAdd(o.ctx, o.w, target, at%8, src[0]))
	default:
		return o.w.Flush(o.ctx)
	}
}

func (o *randomOrigin) read(target, at, n int, started bool) (err error) {
	got := make([]uint32, n)
	if started {
		err = errors.Join(StartGet(o.ctx, o.w, target, o.stripe+at, got), o.w.Flush(o.ctx, target))
	} else {
		err = Get(o.ctx, o.w, target, o.stripe+at, got)
	}
	if err == nil && !slices.Equal(got, o.stripes[target][at:][:n]) {
		return fmt.Errorf("%d values at %d of rank %d are not those that were put", n, at, target)
	}
	return err
}

func TestRandomCallsAmongTwelveRanks(t *testing.T) {
	onEachSetup(t, 12, func(ctx context.Context, c *ranks.Comm) error { return randomAccess(ctx, c, 1) })
}
