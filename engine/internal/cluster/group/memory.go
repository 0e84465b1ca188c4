package group

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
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

// keepTo forgets the memory of ranks that have gone.
func (l *ledger) keepTo(present func(rank int) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.capacity, func(home plan.Home, _ float64) bool { return !present(home.Rank) })
}

// anySums reports whether a model that has open texts shares a layer among ranks.
func (l *ledger) anySums() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for m, t := range l.tenants {
		if len(t.Plan.Stages) < len(t.Plan.Ranks()) && m.Leader.Longest() > 0 {
			return true
		}
	}
	return false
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

// A claim is a plan's on the memory of its ranks.
type claim struct {
	decision
	tenant   *plan.Tenant
	capacity []float64 // of each of its homes
	shared   bool      // there are other models
	crowded  bool      // it would do much better without them
}

// A chooser returns a plan, or none if the old one is to stand.
type chooser func(plan.Request) (*plan.Plan, error)

// propose plans a model in the memory that the others can spare. The mutex is held.
func (l *ledger) propose(m *Model, r plan.Request, homes []plan.Home, choose chooser) (*claim, error) {
	c := &claim{}
	var others []*plan.Tenant
	for other, t := range l.tenants {
		if other == m {
			continue
		}
		others = append(others, t)
		if s := other.Status(); s != nil && !other.isDraft {
			c.shared = !l.owner.single
			t.Keep(s.Plan.Context, other.Leader.Longest())
		}
	}
	alone := r
	r.Nodes = plan.Beside(others, alone.Nodes, homes)
	r = m.considerHead(r)
	m.asked = newQuestion(r, homes)
	p, err := choose(r)
	if p != nil {
		c.Plan, c.Ranks = p.Narrow()
		r.Nodes, r.Lacks = plan.Pick(r.Nodes, c.Ranks), nil
		c.tenant = plan.NewTenant(r, c.Plan, plan.Pick(homes, c.Ranks))
		for _, rank := range c.Ranks {
			c.capacity = append(c.capacity, alone.Nodes[rank].Free)
		}
	}
	if c.shared && (errors.Is(err, plan.ErrNoRoom) || p != nil && (p.Context < min(r.Context, goodContext) || p.Paging.OnDisk > 0) && !m.isDraft) {
		alone.Lacks = nil
		best, refusal := plan.Choose(alone)
		c.crowded = refusal == nil && (err != nil || muchWorse(p, best))
	}
	if c.crowded && err != nil {
		err = fmt.Errorf("%w, or unload another model", err)
	}
	return c, err
}

// muchWorse compares a model's plan beside others with the one that it would have alone.
func muchWorse(beside, alone *plan.Plan) bool {
	enough := min(alone.Context, goodContext)
	if alone.Paging.OnDisk > 0 {
		// It takes all the memory, so even the smallest neighbour costs it some context.
		enough = min(alone.Context, plan.UsualContext)
	}
	return beside.Context < enough || beside.Paging.OnDisk > 2*alone.Paging.OnDisk
}

// claim is propose, and enters the model with its part of the memory.
func (l *ledger) claim(m *Model, r plan.Request, homes []plan.Home) (*claim, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.tenants, m)
	c, err := l.propose(m, r, homes, func(r plan.Request) (*plan.Plan, error) { return choose(m.Weights.ID, r) })
	if err == nil {
		c.Plan = l.enter(m, c)
	}
	return c, err
}

// moveIn enters a claim that has only been proposed.
func (l *ledger) moveIn(m *Model, c *claim) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.enter(m, c)
}

// enter returns the claim's plan with its part of the memory. The mutex is held.
func (l *ledger) enter(m *Model, c *claim) *plan.Plan {
	c.tenant.Keep(c.Plan.Context, m.Leader.Longest())
	l.tenants[m] = c.tenant
	if m.isDraft || l.owner.single { // a draft's survey knows nothing of the host's other ranks
		return c.Plan
	}
	for i, home := range c.tenant.Homes {
		l.capacity[home] = c.capacity[i]
	}
	return l.divide()[m]
}

// shortens reports whether moving to a claim would leave some model less context than it has.
// The mutex is held.
func (l *ledger) shortens(m *Model, c *claim) bool {
	trial := ledger{owner: l.owner, capacity: maps.Clone(l.capacity), tenants: maps.Clone(l.tenants)}
	if trial.enter(m, c).Context < m.Status().Plan.Context {
		return true
	}
	for other, p := range trial.divide() {
		if s := other.Status(); other != m && s != nil && p.Context < s.Plan.Context {
			return true
		}
	}
	return false
}

// place is rank 0's part of decide. When it returns, the other models have left the plan's
// memory, unless the old plan still answers.
func (m *Model) place(ctx context.Context, r plan.Request, homes []plan.Home) (decision, error) {
	if m.aside != nil && m.aside.kind == move {
		return m.placeMove(r, homes)
	}
	w, l := &m.Wishes, m.group.ledger
	c, err := l.claim(m, r, homes)
	for again := c.crowded && w.MakeRoom != nil; again; again = again && c.crowded {
		l.remove(m) // or the models that stay would be cut down to a plan that may not stand
		again = ctx.Err() == nil && w.MakeRoom()
		c, err = l.claim(m, r, homes)
	}
	if err == nil && c.shared {
		l.owner.loop.do(l.owner.loop.divideMemory)
	}
	return c.decision, err
}

func (m *Model) placeMove(r plan.Request, homes []plan.Home) (decision, error) {
	a, l := m.aside, m.group.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	c, err := l.propose(m, r, homes, func(r plan.Request) (*plan.Plan, error) {
		switch a.purpose {
		case growing:
			return improve(m.Weights.ID, r, a.before.layoutAmong(a.candidates)), nil
		case adapting:
			return m.adapt(r, a.before.layoutAmong(a.candidates)), nil
		}
		return choose(m.Weights.ID, r)
	})
	if err == nil && c.Plan != nil {
		if a.purpose == adapting && l.shortens(m, c) {
			return decision{}, nil
		}
		err = m.checkTexts(c.Plan)
	}
	a.claim = c
	return c.decision, err
}

// divideMemory has each model that runs keep to its part, on every rank.
func (l *loop) divideMemory(ctx context.Context) {
	g := l.group
	if g.single || l.halting {
		return
	}
	g.ledger.mu.Lock()
	plans := g.ledger.divide()
	g.ledger.mu.Unlock()
	for _, m := range slices.Clone(l.models) {
		l.resize(ctx, m, plans[m])
	}
}

// resize moves a model to a plan, if any, that differs only in its room for sequences.
func (l *loop) resize(ctx context.Context, m *Model, p *plan.Plan) {
	if p == nil || m.failure.Load() != nil || sameRoom(p, m.Status().Plan) {
		return
	}
	m.amend(func(s *Status) { s.Plan = p })
	err := m.Leader.Resize(ctx, p)
	if err == nil {
		err = l.meet(ctx, m)
	}
	l.check(ctx, m, err)
	m.woken.Store(true)
}

func sameRoom(a, b *plan.Plan) bool {
	return a.Context == b.Context && a.CacheTokens == b.CacheTokens && a.Answers == b.Answers && slices.Equal(a.Budget, b.Budget)
}
