//go:build linux && rdma

package rdma

import (
	"context"
	"slices"
	"testing"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/test/viewtest"
	"github.com/goclust/goclust/transport"
)

// The arrays are registered, so the card would take a view's gaps if it were let.
func TestRDMAViews(t *testing.T) {
	registered := func(values [][250]int32) (ranks.View, func() [][250]int32) {
		values = slices.Clone(values)
		t.Cleanup(ranks.Register(ranks.ViewOf(values).Strided(2, 1, len(values)-1)))
		return ranks.ViewOf(values), func() [][250]int32 { return values }
	}
	for seed, encrypt := range []bool{false, true} {
		inPair(t, encrypt, func(ctx context.Context, c *ranks.Comm, _ *link) error {
			return viewtest.Exchange(ctx, c, registered, uint64(seed), []int{1, 40, 70, 1100, 1100, 1100, 1100}[:7-3*seed]...)
		})
	}
	begin(t)
	rankstest.Run(t, 5, &ranks.Config{Transport: transport.Config{Links: []string{"rdma"}, Plaintext: true}}, func(ctx context.Context, c *ranks.Comm) error {
		return viewtest.Exchange(ctx, c, viewtest.OnHost[[3]int32], 5, 1, 700)
	})
}
