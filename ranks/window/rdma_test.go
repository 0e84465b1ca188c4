//go:build rdma

package window

import (
	"context"
	"errors"
	"testing"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/testkit/softroce"
	"github.com/goclust/goclust/ranks"
	_ "github.com/goclust/goclust/transport/rdma"
)

var overRDMA = setup{name: "rdma", perHost: 100, links: []string{"rdma"}}

func TestRDMARandomCalls(t *testing.T) {
	softroce.Weather(t, func(t *testing.T, _ bool) {
		overRDMA.run(t, 2, func(ctx context.Context, c *ranks.Comm) error { return randomAccess(ctx, c, 1) })
		t.Setenv(jobenv.Plaintext, "1") // the cards now reach the windows themselves
		for size := 2; size <= 4; size++ {
			overRDMA.run(t, size, func(ctx context.Context, c *ranks.Comm) error {
				return errors.Join(randomAccess(ctx, c, uint64(size)), swapInTurn(ctx, c))
			})
		}
	})
}

// swapInTurn has each call meet the one before it, which took the other way: by
// the card, or as an order.
func swapInTurn(ctx context.Context, c *ranks.Comm) error {
	return using(ctx, c, 1, func(w *Window[int64]) error {
		next, got := (c.Rank()+1)%c.Size(), make([]int64, 1)
		err := Put(ctx, w, next, 0, []int64{5})
		found, swapErr := CompareAndSwap(ctx, w, next, 0, 5, 7)
		return errors.Join(err, swapErr, equal("what the swap found", found, 5),
			Accumulate(ctx, w, next, 0, []int64{3}, ranks.Product), Get(ctx, w, next, 0, got), equal("the product", got, "[21]"),
			Accumulate(ctx, w, next, 0, []int64{1}, ranks.Sum), Put(ctx, w, next, 0, []int64{9}), w.Fence(ctx), equal("Local", w.Local(), "[9]"),
			equal("use of the card", w.core.parts[next].remote.granted, true))
	})
}

func TestRDMAKeepsTheRules(t *testing.T) {
	softroce.Need(t)
	t.Setenv(jobenv.Plaintext, "1")
	defer func(before []setup) { setups = before }(setups)
	setups = []setup{overRDMA}
	t.Run("lengths", TestPartsStartZeroAndMayDifferInLength)
	t.Run("own memory", TestAWindowOverASliceIsThatSliceAndNoMore)
	t.Run("own memory after a failure", TestASliceIsTheProgramsAgainAfterAFailure)
	t.Run("gaps", TestViewsWithGapsAtAnOffset)
	t.Run("order", TestManyShortCallsKeepTheirOrder)
	t.Run("flush", TestFlushShowsAPutToAThirdRank)
	t.Run("locks", TestWritersExcludeAllAndReadersSeeWholeUpdates)
	t.Run("revoke", TestRevokingTheCommEndsCallsOnItsWindow)
	t.Run("close", TestCloseEndsOtherGoroutinesCalls)
}

func TestRDMARandomPlaces(t *testing.T) {
	softroce.Need(t)
	lent := overRDMA
	lent.lend = true
	overRDMA.run(t, 2, placesAmong)
	t.Setenv(jobenv.Plaintext, "1")
	lent.run(t, 3, placesAmong)
	lent.run(t, 2, swapInTurn)
	overRDMA.run(t, 5, placesAmong)
}
