//go:build gpu

package engine

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/test/gputest"
)

func TestAMixtureTooLargeForTheGPUGoesToTheCPU(t *testing.T) {
	gputest.Need(t)
	path := checkpointtest.WriteGGUF(t, checkpointtest.Spec{Width: 128, FeedForward: 512, Experts: 32, Context: 64, Type: dtype.Q8_0})
	opts := Options{Memory: 40 << 20, Logger: unheard}
	onRanks(t, 1, path, opts, func(ctx context.Context, m *Model) error {
		if s := m.Placement().Shares[0]; s.GPU != "" || s.DiskBytes == 0 {
			t.Errorf("the share is %+v", s)
		}
		_, err := collect(ctx, m, story)
		return err
	})
	opts.Device = "cuda"
	rankstest.Run(t, 1, nil, func(ctx context.Context, c *ranks.Comm) error {
		if _, err := Plan(ctx, c, path, &opts); !errors.Is(err, ErrNoRoom) || !strings.Contains(err.Error(), "--device cpu") {
			t.Errorf("a rank that insists gets %v", err)
		}
		return nil
	})
}
