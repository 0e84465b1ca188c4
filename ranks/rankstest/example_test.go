package rankstest_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

// printing stands for a test's *testing.T, which an example lacks.
type printing struct{ testing.TB }

func (printing) Helper()                           {}
func (printing) Context() context.Context          { return context.Background() }
func (printing) Errorf(format string, args ...any) { fmt.Printf(format+"\n", args...) }

// One of four ranks expects the wrong sum, and fails the test.
func ExampleRun() {
	var t printing
	rankstest.Run(t, 4, nil, func(ctx context.Context, c *ranks.Comm) error {
		sum := []int{c.Rank()}
		if err := collectives.AllReduce(ctx, c, sum, sum, ranks.Sum); err != nil {
			return err
		}
		if c.Rank() == 2 && sum[0] != 10 {
			return fmt.Errorf("the sum is %d, want 10", sum[0])
		}
		return nil
	})
	// Output: rank 2 of 4: the sum is 6, want 10
}
