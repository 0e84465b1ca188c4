// Package survey measures what a plan needs to know of the ranks: their free
// memory, their speed and their links.
package survey

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/goclust/goclust/engine/internal/backend/accelerator"
	"github.com/goclust/goclust/engine/internal/backend/cores"
	"github.com/goclust/goclust/engine/internal/backend/cpu"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/internal/sys/machine"
	"github.com/goclust/goclust/ranks"
)

// Settings say what to measure. All ranks must agree on Speeds and Bytes.
type Settings struct {
	Threads int   // or 0 for a fair share
	Memory  int64 // the most to use, or 0
	// Held and HeldOnGPU are the bytes that this rank's other models have now. The
	// result counts them as free.
	Held, HeldOnGPU int64
	Speeds          bool
	// Type and Bytes describe the model's weights.
	Type       dtype.Type
	Bytes      float64
	Vocab      int
	GPU        accelerator.Accelerator // this rank's, or nil
	BytesOnGPU float64                 // the same weights take there
}

// A Result is the same on every rank.
type Result struct {
	Nodes  []plan.Node
	GPUs   []GPU // zero for a rank that has none
	claims []cores.Claim
}

// Threads returns a rank's fair number, if only these ranks compute.
func (r *Result) Threads(rank int, working []int) int {
	var claims []cores.Claim
	for _, other := range working {
		claims = append(claims, r.claims[other])
	}
	return cores.Threads(r.claims[rank], claims)
}

// Each rank tells the others its holdings, and later what it has measured.
type (
	holdings struct {
		Cores  cores.Claim
		Memory memory
	}
	measured struct {
		Link           plan.Link
		Read, Multiply float64
		Threads        int // as the user set them
	}
)

// Take is a collective.
func Take(ctx context.Context, c *ranks.Comm, s Settings) (*Result, error) {
	claim := cores.Mine()
	all, err := exchange.AllGather(ctx, c, holdings{claim, freeMemory(claim[0], uint64(s.Memory), uint64(s.Held))})
	if err != nil {
		return nil, err
	}
	r, memories := &Result{}, make([]memory, c.Size())
	for rank, h := range all {
		r.claims, memories[rank] = append(r.claims, h.Cores), h.Memory
	}
	if r.GPUs, err = findGPUs(ctx, c, s); err != nil {
		return nil, err
	}
	for rank, free := range shareMemory(memories) {
		member := c.Member(rank)
		r.Nodes = append(r.Nodes, plan.Node{Name: member.String(), Host: member.Host, Free: float64(free)})
		if r.GPUs[rank].UUID != "" {
			r.Nodes[rank].Free = roomOnGPU(r.GPUs, rank, free, memories[rank].Limit, s.Vocab)
		} else if mappable := memories[rank].Mappable; mappable != machine.Unlimited {
			r.Nodes[rank].Mappable = float64(max(1, mappable))
			r.Nodes[rank].Free = float64(min(free, max(1, mappable)))
		}
	}

	mine := &r.Nodes[c.Rank()]
	if s.Speeds || slices.ContainsFunc(r.Nodes, func(n plan.Node) bool { return n.Host != mine.Host }) {
		if mine.Link, err = measureLinks(ctx, c, s.Bytes >= leastForLongProbes); err != nil {
			return nil, err
		}
	}
	threads := cmp.Or(s.Threads, cores.Threads(claim, r.claims))
	if s.Speeds {
		if err := measureSpeed(ctx, c, mine, s, threads); err != nil {
			return nil, err
		}
	}
	speeds, err := exchange.AllGather(ctx, c, measured{mine.Link, mine.Read, mine.Multiply, s.Threads})
	if err == nil {
		r.record(speeds)
	}
	return r, err
}

func (r *Result) record(all []measured) {
	for rank, m := range all {
		// Ranks on the same cores differ only by the scheduler's luck.
		var read, multiply, twins float64
		for other, o := range all {
			if r.claims[other] == r.claims[rank] && o.Threads == m.Threads && r.GPUs[other].UUID == r.GPUs[rank].UUID {
				read, multiply, twins = read+o.Read, multiply+o.Multiply, twins+1
			}
		}
		n := &r.Nodes[rank]
		n.Link, n.Read, n.Multiply = m.Link, read/twins, multiply/twins
		if m.Threads == 0 {
			n.Cores = 1 + slices.Index(r.claims, r.claims[rank])
		}
	}
}

// measureSpeed runs on all ranks at once, as the model will, so that those which
// share cores or memory slow each other down.
func measureSpeed(ctx context.Context, c *ranks.Comm, node *plan.Node, s Settings, threads int) error {
	const pastCaches = 128 << 20
	held := s.Held
	if s.GPU != nil && s.HeldOnGPU > 0 {
		held = s.HeldOnGPU
	}
	bytes := int(min(pastCaches, s.Bytes/float64(c.Size()), max(0, node.Free-float64(held))/4))
	// A larger model has more to gain from an exact figure.
	duration := time.Duration(math.Min(s.Bytes/5, float64(300*time.Millisecond)))
	if s.GPU != nil {
		return measureGPU(ctx, c, node, s, bytes, duration)
	}
	d := cpu.New(threads)
	defer d.Close()
	trial, err := d.NewTrial(s.Type, bytes)
	// This is also a barrier.
	if err := exchange.Error(ctx, c, err); err != nil {
		return err
	}
	node.Read, node.Multiply = trial.Decode(duration), trial.Prompt(duration)
	return nil
}
