package plan

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
)

// Models on the same ranks each hold their weights, their work and a small cache for
// good. The memory beyond that is divided among their caches whenever one comes or goes.

// A Home is one memory: a process's on its host, or on its GPU.
type Home struct {
	Rank  int // in the whole job
	OnGPU bool
}

// A Tenant is a model's claim on memory.
type Tenant struct {
	Request Request
	Plan    *Plan  // as Choose gave it
	Homes   []Home // of its shares
	// Context is the tokens that it keeps room for, whatever other models come.
	Context int
	Tower   float64 // the bytes of a vision tower, beside its first share
}

// NewTenant returns the claim of a plan that was chosen for a request.
func NewTenant(r Request, p *Plan, homes []Home) *Tenant {
	t := &Tenant{Request: r, Plan: p, Homes: homes}
	t.Keep(p.Context, 0)
	return t
}

// RoomToGoOn is the tokens by which an open text should be able to grow.
const RoomToGoOn = 8 * backend.PageTokens

// Keep sets how far a context may be cut, while the longest open text has so many tokens.
func (t *Tenant) Keep(context, open int) {
	t.Context = context
	if !t.Request.Exact {
		t.Context = min(context, max(UsualContext, open+RoomToGoOn))
	}
}

// fixed returns what a share takes besides its cache, and besides the program itself.
func (t *Tenant) fixed(share int) float64 {
	s, node := &t.Plan.Shares[share], &t.Request.Nodes[share]
	if t.Request.Draft {
		return s.WeightBytes + s.StateBytes
	}
	bytes := s.WeightBytes + s.WorkBytes + node.Free - s.FreeBytes // the last two differ under ulimit
	if t.runs(share) {
		bytes -= RuntimeBytes
	}
	if share == 0 {
		bytes += t.Tower
	}
	return bytes
}

// runs reports whether a share's work includes the program itself.
func (t *Tenant) runs(share int) bool {
	return !t.Request.Draft && (t.Plan.Shares[share].Layers.Len() > 0 || t.Request.Nodes[share].Occupied)
}

// cache returns the smallest that a share may be left with, and the one that its whole context needs.
func (t *Tenant) cache(share int) (least, ample float64) {
	if t.Request.Draft {
		return 0, 0
	}
	unit, layout := t.Plan.Shares[share].Unit, t.Plan.State
	return unit.Of(layout.Least(t.Context)), unit.Of(layout.Least(t.Request.Context).Plus(layout.Snapshots(usualSnapshots)))
}

// Beside returns the nodes, whose memories are these homes, less what some tenants keep.
func Beside(tenants []*Tenant, nodes []Node, homes []Home) []Node {
	nodes = slices.Clone(nodes)
	for _, t := range tenants {
		for share, home := range t.Homes {
			if i := slices.Index(homes, home); i >= 0 {
				least, _ := t.cache(share)
				nodes[i].Reserve(t.fixed(share) + least)
				nodes[i].Occupied = nodes[i].Occupied || t.runs(share)
			}
		}
	}
	return nodes
}

// A lodger is one share of a tenant.
type lodger struct {
	tenant, share int
	least, ample  float64
}

// Divide returns a plan for each tenant. It has the same layout, and the caches,
// context and answers that the tenant's part of the memory holds.
func Divide(tenants []*Tenant, capacity map[Home]float64) []*Plan {
	plans, forAnswers := make([]*Plan, len(tenants)), make([][]float64, len(tenants))
	for i, t := range tenants {
		plans[i], forAnswers[i] = new(*t.Plan), make([]float64, len(t.Homes))
		plans[i].Shares = slices.Clone(t.Plan.Shares)
	}
	for home, bytes := range capacity {
		lodgers, spare := lodgersOf(tenants, home, bytes)
		left := spare
		for _, l := range lodgers {
			left -= l.least
		}
		for i, bytes := range fill(lodgers, cacheShare*spare) {
			l := lodgers[i]
			plans[l.tenant].Shares[l.share].StateBytes = bytes
			forAnswers[l.tenant][l.share] = answerShare * max(0, left) / float64(len(lodgers))
		}
	}
	for i, t := range tenants {
		if t.Request.Draft || t.Plan.Copies {
			continue
		}
		p := newPlanner(t.Request)
		p.context = t.Context
		p.fitContext(plans[i])
		plans[i].Answers = p.answersWithin(plans[i].Shares, forAnswers[i])
	}
	return plans
}

// lodgersOf returns the shares in a home that may grow, and the memory that there is for that.
func lodgersOf(tenants []*Tenant, home Home, capacity float64) (lodgers []lodger, spare float64) {
	program := 0.0
	for i, t := range tenants {
		share := slices.Index(t.Homes, home)
		if share < 0 {
			continue
		}
		capacity -= t.fixed(share)
		if t.runs(share) {
			program = RuntimeBytes
		}
		if least, ample := t.cache(share); least > 0 || share == 0 && !t.Request.Draft {
			lodgers = append(lodgers, lodger{i, share, least, ample})
		}
	}
	return lodgers, capacity - program
}

// fill raises all caches to one level, at which each stops once it is ample. What is
// left then goes to all alike.
func fill(lodgers []lodger, bytes float64) []float64 {
	parts := make([]float64, len(lodgers))
	leftAt := func(level float64) float64 {
		left := bytes
		for i, l := range lodgers {
			parts[i] = max(l.least, min(l.ample, level))
			left -= parts[i]
		}
		return left
	}
	low, high := 0.0, max(0, bytes)
	for range 64 {
		if middle := (low + high) / 2; leftAt(middle) >= 0 {
			low = middle
		} else {
			high = middle
		}
	}
	left, caches := max(0, leftAt(low)), 0.0
	for _, l := range lodgers {
		if l.least > 0 {
			caches++
		}
	}
	for i, l := range lodgers {
		if l.least > 0 {
			parts[i] += left / caches
		}
	}
	return parts
}
