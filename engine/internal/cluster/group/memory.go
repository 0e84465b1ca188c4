package group

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/cluster/survey"
)

// A model fits well beside others if it has this context, or all that it would have alone.
const goodContext = 8192

// A ledger accounts for the memory of a group's models, and of their drafts.
type ledger struct {
	owner *Group
	// These count what this rank's models have now.
	held, heldOnGPU atomic.Int64

	// The rest is for rank 0.
	planning chan struct{} // held from a model's survey until its weights are in memory
	mu       sync.Mutex    // guards the following
	capacity map[plan.Home]float64
	tenants  map[*Model]*plan.Tenant
}

func newLedger(owner *Group) *ledger {
	return &ledger{owner: owner, planning: make(chan struct{}, 1), capacity: map[plan.Home]float64{}, tenants: map[*Model]*plan.Tenant{}}
}

func (l *ledger) beginPlanning(ctx context.Context) (done func(), _ error) {
	select {
	case l.planning <- struct{}{}:
		return func() { <-l.planning }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (l *ledger) remove(m *Model) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.tenants, m)
}

// vacate is for when the ranks change. Drafts stay, since they are on rank 0 alone.
func (l *ledger) vacate() {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.tenants, func(m *Model, _ *plan.Tenant) bool { return !m.isDraft })
}

// weigh puts what a draft's weights have taken in place of the estimate.
func (l *ledger) weigh(m *Model, bytes int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if t := l.tenants[m]; t != nil && m.isDraft {
		p := *t.Plan
		p.Shares = slices.Clone(p.Shares)
		p.Shares[0].WeightBytes = float64(bytes)
		t.Plan = &p
	}
}

// divide returns the plan that each model should have now. The mutex is held.
func (l *ledger) divide() map[*Model]*plan.Plan {
	var models []*Model
	var tenants []*plan.Tenant
	for m, t := range l.tenants {
		models, tenants = append(models, m), append(tenants, t)
	}
	plans := map[*Model]*plan.Plan{}
	for i, p := range plan.Divide(tenants, l.capacity) {
		plans[models[i]] = p
	}
	return plans
}

// An offer is what a model would get beside those that are there.
type offer struct {
	plan    *plan.Plan
	shared  bool // there are others
	crowded bool // it would do much better without them
}

// claim plans a model in the memory that the others can spare, and enters it.
func (l *ledger) claim(m *Model, r plan.Request, homes []plan.Home) (o offer, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.tenants, m)
	var all []*plan.Tenant
	for other, t := range l.tenants {
		all = append(all, t)
		if s := other.Status(); s != nil && !other.isDraft {
			o.shared = !l.owner.single
			t.Keep(s.Plan.Context, other.Leader.Longest())
		}
	}
	alone := r
	r.Nodes = plan.Beside(all, alone.Nodes, homes)
	if o.plan, err = choose(m.Weights.ID, r); err == nil {
		t := plan.NewTenant(r, o.plan, homes)
		t.Keep(o.plan.Context, m.Leader.Longest())
		o.plan = l.enter(m, t, alone.Nodes)
	}
	if o.shared && (errors.Is(err, plan.ErrNoRoom) || err == nil && o.plan.Context < min(r.Context, goodContext) && !m.isDraft) {
		best, refusal := plan.Choose(alone)
		o.crowded = refusal == nil && (err != nil || o.plan.Context < best.Context)
	}
	if o.crowded && err != nil {
		err = fmt.Errorf("%w, or unload another model", err)
	}
	return o, err
}

// enter returns the tenant's plan with its part of the memory. The mutex is held.
func (l *ledger) enter(m *Model, t *plan.Tenant, surveyed []plan.Node) *plan.Plan {
	l.tenants[m] = t
	if m.isDraft || l.owner.single { // a draft's survey knows nothing of the host's other ranks
		return t.Plan
	}
	for i, home := range t.Homes {
		l.capacity[home] = surveyed[i].Free
	}
	return l.divide()[m]
}

// place is rank 0's part of Decide. When it returns, the other models have left the plan's memory.
func (m *Model) place(ctx context.Context, split string, surveyed *survey.Result) (*plan.Plan, error) {
	w, l := &m.Wishes, m.group.ledger
	r := plan.Request{
		Shape: m.shape, Nodes: surveyed.Nodes, Split: split, Context: m.WantedContext(), Exact: w.Context > 0,
		Draft: m.isDraft, Answers: w.Answers, ExtraRows: w.ExtraRows,
	}
	var homes []plan.Home
	for rank, gpu := range surveyed.GPUs {
		homes = append(homes, plan.Home{Rank: m.comm.Member(rank).Rank, OnGPU: gpu.HasOwnMemory()})
	}
	o, err := l.claim(m, r, homes)
	for again := o.crowded && w.MakeRoom != nil; again; again = again && o.crowded {
		l.remove(m) // or the models that stay would be cut down to a plan that may not stand
		again = ctx.Err() == nil && w.MakeRoom()
		o, err = l.claim(m, r, homes)
	}
	if err != nil || !o.shared {
		return o.plan, err
	}
	return o.plan, l.owner.do(ctx, l.owner.divideMemory)
}

// divideMemory is the errand after which each model that runs keeps to its part, on every rank.
func (g *Group) divideMemory(ctx context.Context) error {
	if g.single || g.ended {
		return nil
	}
	g.ledger.mu.Lock()
	plans := g.ledger.divide()
	g.ledger.mu.Unlock()
	resized := false
	for _, m := range g.models {
		p, s := plans[m], *m.Status()
		if p == nil || m.displacement != nil || m.worker == nil || sameRoom(p, s.Plan) {
			continue
		}
		s.Plan, resized = p, true
		m.status.Store(&s)
		if err := g.blame(ctx, m, m.Leader.Resize(ctx, p)); err != nil {
			return err
		}
		m.Wake()
	}
	if !resized {
		return nil
	}
	if err := g.order(ctx, meet, 0); err != nil {
		return err
	}
	return collectives.Barrier(ctx, g.comm)
}

func sameRoom(a, b *plan.Plan) bool {
	return a.Context == b.Context && a.CacheTokens == b.CacheTokens && a.Answers == b.Answers && slices.Equal(a.Budget, b.Budget)
}
