package ranks_test

import (
	"testing"

	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/ranks"
)

// The public constants are written out, and converted to the inner ones as they are.
func TestConstantsAgreeWithTheInnerOnes(t *testing.T) {
	for name, op := range map[string]ranks.Op{
		"Sum": ranks.Sum, "Product": ranks.Product, "Min": ranks.Min, "Max": ranks.Max, "And": ranks.And, "Or": ranks.Or, "Xor": ranks.Xor,
		"Mean": ranks.Mean, "MinLoc": ranks.MinLoc, "MaxLoc": ranks.MaxLoc,
	} {
		if op.String() != name {
			t.Errorf("%s is taken for %v", name, op)
		}
	}
	for _, wildcard := range []int{ranks.AnySource, int(ranks.AnyTag)} {
		if wildcard != p2p.Any {
			t.Errorf("a wildcard is %d, want %d", wildcard, p2p.Any)
		}
	}
}
