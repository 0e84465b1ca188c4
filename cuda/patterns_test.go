//go:build gpu

package cuda_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/test/gputest"
	"github.com/goclust/goclust/test/patterntest"
)

// Short buffers are mirrored on the host, and long ones stay on their GPUs.
func TestPatternsMatchSerialReference(t *testing.T) {
	for _, size := range []int{1, 2, 4} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			a, b := gputest.Open(t, 0), gputest.Open(t, 1)
			rankstest.Run(t, size, over([]string{"shm", "tcp"}[size/2%2]), func(ctx context.Context, c *ranks.Comm) error {
				place := arraysOn[patterntest.Element](t, []*cuda.Device{a, b, nil, a}[c.Rank()])
				return patterntest.Run(ctx, c, place, uint64(size), 0, 3, 40, 12_000, 12_000)
			})
		})
	}
}
