package plan

import (
	"fmt"
	"math"
	"slices"

	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/internal/sys/cure"
)

// An encoder is fastest as a whole copy on each rank that has room, since no step then
// waits for a link. Its layout has a stage for each copy, and its weights are the tokens a
// second that each should manage.

// Copies is what [Layout.Split] calls such a layout.
const Copies = "copy"

// CopyStep is the most tokens that a copy takes at once, unless one text is longer.
const CopyStep = 512

// usualMultiply stands for the speed of a rank that has not been measured.
const usualMultiply = 2e10

// triesCopies leaves a model that can be split to a split that is named, or to the GPUs.
// The split expert is meant for a mixture beside it.
func (p *planner) triesCopies() bool {
	c := p.Shape.Copy
	return c != nil && (c.Only || p.Split == Expert || p.Split == Auto && !slices.ContainsFunc(p.Nodes, func(n Node) bool { return n.GPU }))
}

// chooseCopies gives up context only if no rank has room for it.
func (p *planner) chooseCopies() (*Plan, error) {
	contexts := []int{p.Context}
	if !p.Exact {
		contexts = slices.Compact(append(contexts, p.contexts()...))
	}
	for _, p.context = range contexts {
		if plan := p.copies(); plan != nil {
			return plan, nil
		}
	}
	const mib = 1 << 20
	roomiest := slices.MaxFunc(p.Nodes, func(a, b Node) int { return int(a.Free - b.Free) })
	err := fmt.Errorf("%w: a rank needs %.0f MiB for a copy, of which %.0f for weights, with texts of %d tokens, and at best %s has %.0f MiB free",
		ErrNoRoom, math.Ceil((p.Shape.Copy.Bytes+p.copyWork())/mib), p.Shape.Copy.Bytes/mib, p.context, roomiest.Name, math.Floor(roomiest.Free/mib))
	return nil, cure.Add(err, "free some memory, or use a smaller quantisation or context")
}

func (p *planner) copyWork() float64 {
	return RuntimeBytes + p.Shape.Copy.TokenBytes*float64(max(CopyStep, p.context))
}

// copies returns nil if no rank has room for one.
func (p *planner) copies() *Plan {
	c := p.Shape.Copy
	plan := &Plan{Layout: Layout{Copies: true}, Context: p.context, Answers: p.answers, Reproducible: p.Reproducible}
	for rank, node := range p.Nodes {
		share, speed := Share{FreeBytes: node.Free}, usualMultiply/c.Weights
		if node.Multiply > 0 {
			speed = node.Multiply / c.Weights
		}
		if c.Bytes+p.copyWork() <= node.Free {
			share.Share = nn.Share{Copy: true, Layers: interval.Range{Hi: len(p.Shape.Layers)}}
			share.WeightBytes, share.WorkBytes = c.Bytes, p.copyWork()
			plan.Stages = append(plan.Stages, []int{rank})
			plan.Prompt += node.Multiply / c.Weights
		} else if node.Occupied {
			share.WorkBytes = RuntimeBytes
		}
		plan.Shares, plan.Weights = append(plan.Shares, share), append(plan.Weights, speed)
	}
	if plan.Stages == nil {
		return nil
	}
	return plan
}
