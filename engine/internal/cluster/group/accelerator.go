package group

import (
	"context"
	"errors"
	"fmt"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/accelerator"
	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/ranks"
)

// The devices that are no back end's.
const (
	Auto = "auto"
	CPU  = "cpu"
)

// findBackend returns the number of one that can run a model, or -1. Then it says
// why not, and whether a user would have expected one.
func (g *Group) findBackend(needs backend.Needs) (number int, expected bool, refusal error) {
	if g.Device == CPU {
		return -1, false, nil
	}
	refusal = errors.New("this build has no GPU support; import engine/gpu, or build goclust without -tags static")
	for i, b := range accelerator.Backends {
		if g.insists() && b.Name() != g.Device || expected {
			continue
		}
		expected, refusal = b.Find()
		if expected && refusal == nil {
			refusal = b.Lacks(needs)
		}
		if expected && refusal == nil {
			return i, true, nil
		}
	}
	return -1, expected, refusal
}

func (g *Group) insists() bool { return g.Device != "" && g.Device != Auto }

// OpenAccelerator is a collective that gives one to each rank that wants one and can
// have it. A rank that insists, and cannot, fails them all.
func (m *Model) OpenAccelerator(ctx context.Context) error {
	return m.openAccelerator(ctx, true, false)
}

// openAccelerator is for the ranks that need one. Those beside them that have one open
// another for a moment, since a host's devices are dealt out among all its ranks.
func (m *Model) openAccelerator(ctx context.Context, needs, beside bool) error {
	number, expected, refusal := -1, false, error(nil)
	if needs || beside && m.accelerator != nil {
		number, expected, refusal = m.group.findBackend(m.shape.Needs)
	}
	color, highest := []int32{int32(number)}, make([]int32, 1)
	if err := collectives.AllReduce(ctx, m.comm, highest, color, ranks.Max); err != nil {
		return err
	}
	if highest[0] >= 0 {
		with, err := m.comm.Split(ctx, number, m.comm.Rank())
		if with != nil {
			var opened accelerator.Accelerator
			opened, refusal = accelerator.Backends[number].Open(ctx, with)
			if needs {
				m.accelerator = opened
			} else if opened != nil {
				_ = opened.Close() // it was never used
			}
			err = with.Close(ctx)
		}
		if err != nil {
			return err
		}
	}
	if refusal != nil && (!needs || !m.group.insists()) {
		if expected && needs {
			m.group.logger.Warn(fmt.Sprintf("%s computes on the CPU: %v", m.comm.Member(m.comm.Rank()), refusal))
		}
		refusal = nil
	}
	return exchange.Error(ctx, m.comm, refusal)
}
