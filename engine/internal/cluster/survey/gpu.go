package survey

import (
	"context"
	"time"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/accelerator"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/ranks"
)

// A GPU is one rank's.
type GPU struct {
	accelerator.Facts
	Growth float64 // of the model's weights there, over their size on a CPU
	Held   uint64  // by this rank's models
}

// HasOwnMemory reports whether there is a GPU, and one that does not draw on its host's.
func (g GPU) HasOwnMemory() bool { return g.UUID != "" && !g.Integrated }

// findGPUs is a collective that returns each rank's GPU, or zero for none.
func findGPUs(ctx context.Context, c *ranks.Comm, s Settings) (_ []GPU, err error) {
	var mine GPU
	if s.GPU != nil {
		mine.Facts, err = s.GPU.Facts()
		mine.Growth, mine.Held = s.BytesOnGPU/s.Bytes, uint64(s.HeldOnGPU)
		mine.UUID += c.Member(c.Rank()).Host // a Jetson's need not be unique
	}
	if err := exchange.Error(ctx, c, err); err != nil {
		return nil, err
	}
	return exchange.AllGather(ctx, c, mine)
}

// roomOnGPU returns what a plan may spend on a rank's GPU, given the rank's share
// of its host's memory.
func roomOnGPU(all []GPU, rank int, ofHost, limit uint64, vocab int) float64 {
	// The outbox for IPC, scratch memory and graphs; and logits, which on a CPU take
	// memory only as they are used.
	reserve := float64(128<<20 + 4*backend.MaxBatch*vocab)
	// The slabs that hold weights and pages take up to 3% more than they do.
	usable := 1 / (1.03 * max(1, all[rank].Growth))
	// A Jetson's driver counts cached files as used, and the CPU's ranks draw on the
	// same memory, so there the host's figure is the true one.
	free := ofHost
	if own := all[rank]; !own.Integrated {
		var sharers uint64
		for _, other := range all {
			if other.UUID == own.UUID {
				sharers++
			}
		}
		free = own.Free/sharers + own.Held
		if limit > 0 {
			free = min(free, limit)
		}
	}
	return usable * max(0, float64(free)-reserve)
}

// measureGPU is the trial of a rank that has one.
func measureGPU(ctx context.Context, node *plan.Node, s Settings, bytes int, duration time.Duration) error {
	speed, err := s.GPU.Measure(ctx, s.Type, bytes, duration)
	node.Read, node.Multiply = speed.Read, speed.Multiply
	node.Link.Latency += speed.Crossing // which every message costs it
	return err
}
