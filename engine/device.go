package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine/internal/backend/device"
	"github.com/goclust/goclust/engine/internal/cluster/exchange"
	"github.com/goclust/goclust/ranks"
)

const onCPU, onCUDA = "cpu", "cuda"

// openGPU is a collective that gives a GPU to each rank that wants one and can
// have it. A rank that insists, and cannot, fails them all.
func (m *Model) openGPU(ctx context.Context) error {
	var refusal error
	choice, installed := strings.ToLower(m.opts.Device), false
	switch {
	case choice == onCPU:
	case device.CUDA == nil:
		refusal = errors.New("this build has no GPU support; import engine/gpu, or build goclust without -tags static")
	default:
		installed, refusal = device.CUDA.Find()
	}
	color := []int32{-1}
	if installed && refusal == nil {
		color[0] = 0
	}
	highest := make([]int32, 1)
	if err := collectives.AllReduce(ctx, m.comm, highest, color, ranks.Max); err != nil {
		return err
	}
	if highest[0] == 0 {
		with, err := m.comm.Split(ctx, int(color[0]), m.comm.Rank())
		if with != nil {
			m.gpu, refusal = device.CUDA.Open(ctx, with)
			err = with.Close(ctx)
		}
		if err != nil {
			return err
		}
	}
	if refusal != nil && choice != onCUDA {
		if installed {
			cmp.Or(m.opts.Logger, slog.Default()).Warn(fmt.Sprintf("%s computes on the CPU: %v", m.comm.Member(m.comm.Rank()), refusal))
		}
		refusal = nil
	}
	return exchange.Error(ctx, m.comm, refusal)
}
