package group

import (
	"context"
	"fmt"
	"math/bits"
	"slices"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/ranks"
)

// Each plan of a model that has a draft head is made with it, unless that would cost the
// model something that matters more.

// A head is not worth a layout whose steps take this much longer.
const worthHead = 1.25

// A headChoice is rank 0's.
type headChoice struct {
	offered  bool   // to the plan being made
	obstacle string // why that plan has none
	told     string // the obstacle of the last plan
}

// Head describes the one that the model's plan has, or is nil. Any goroutine may ask.
func (m *Model) Head() *nn.HeadShape {
	if s := m.Status(); s == nil || !hasHead(s.Plan.Shares...) {
		return nil
	}
	return m.headed.Head
}

func hasHead(shares ...plan.Share) bool {
	return slices.ContainsFunc(shares, func(s plan.Share) bool {
		return slices.ContainsFunc(s.Portions, func(p nn.Portion) bool { return p.InHead })
	})
}

// blocks returns the model that some shares are of.
func (m *Model) blocks(shares ...plan.Share) *nn.Model {
	if hasHead(shares...) {
		return m.Weights.Blocks
	}
	return m.Weights.Blocks.WithoutHead()
}

// offerHead is a collective that finds out whether the ranks could load and run the head.
func (m *Model) offerHead(ctx context.Context, c *ranks.Comm) error {
	if m.headed.Head == nil {
		return nil
	}
	type ability struct{ Holds, Runs bool }
	own := ability{m.Weights.HoldsHead(), true}
	if m.accelerator != nil {
		_, _, refusal := m.group.findBackend(m.headed.Head.Needs)
		own.Runs = refusal == nil
	}
	all, err := exchange.Gather(ctx, c, own)
	h := &m.head
	h.offered = false
	switch unable := slices.IndexFunc(all, func(a ability) bool { return !a.Runs }); {
	case unable >= 0:
		h.obstacle = fmt.Sprintf("the GPU of %s has no kernels for it; to have it, use the device cpu", c.Member(unable))
	case slices.Contains(all, ability{true, true}):
		h.offered = true
	case h.obstacle == "":
		h.obstacle = "no rank that is left has its file unchanged"
	}
	return err
}

// considerHead returns a request with the head, or else as it is.
func (m *Model) considerHead(plain plan.Request) plan.Request {
	if !m.head.offered {
		return plain
	}
	headed, stages, open := plain, 1, 0
	headed.Shape, headed.ExtraRows = m.headed, max(plain.ExtraRows, m.Wishes.HeadRows)
	if s := m.Status(); s != nil {
		stages, open = len(s.Plan.Stages), m.Leader.Longest()
	}
	m.head.obstacle = headObstacle(plain, headed, stages, open)
	if m.head.obstacle != "" {
		return plain
	}
	return headed
}

// headObstacle says why a model that now runs in so many stages, and whose longest open text
// has so many tokens, is better off without its head. Otherwise it is empty.
func headObstacle(plain, headed plan.Request, stages, open int) string {
	const noRoom = "there is no room for it; to have it, free some memory or add a host"
	plain.Lacks, headed.Lacks = nil, nil
	without, err := plan.Choose(plain)
	if err != nil {
		return noRoom
	}
	with, err := plan.Choose(headed)
	switch {
	case max(stages, len(without.Stages)) > len(headed.Shape.Layers)-headed.Shape.TiedLayers:
		return "the layers whose caches it reads would not be in one stage; to have it, use fewer ranks or another split"
	case err != nil || with.Paging.OnDisk > 0: // each guess would read experts of its own
		return noRoom
	case with.Context < contextToKeep(without.Context, open):
		return fmt.Sprintf("it would shorten the context of %d tokens; to have it, set the context to %d or less", without.Context, roundContext(with.Context))
	case with.Decode*worthHead < without.Decode && !slices.EqualFunc(with.Stages, without.Stages, slices.Equal):
		return noRoom
	}
	return ""
}

// contextToKeep lets a head take only the far end of a long context. Memory limits that
// on most hosts, so a head that could take none would seldom run.
func contextToKeep(context, open int) int {
	const ample = 32 << 10
	return min(context, max(ample, context/4*3, open+plan.RoomToGoOn))
}

// roundContext leaves some room, since free memory differs from one start to the next.
func roundContext(tokens int) int { return 1 << (bits.Len(uint(tokens)) - 1) }

// tellOfHead is for a plan that has just been made.
func (m *Model) tellOfHead() {
	if h := &m.head; h.obstacle != "" && h.obstacle != h.told {
		m.notice("the model's draft head is left out, since " + h.obstacle)
	}
	m.head.told = m.head.obstacle
}
