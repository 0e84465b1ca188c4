package group

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/internal/sys/machine"
)

// MakeRoomForTower takes some bytes of rank 0's memory from the caches, until the model's next
// plan. The caller calls release once it has freed them.
func (m *Model) MakeRoomForTower(ctx context.Context, bytes int64) (release func(), _ error) {
	l := m.group.ledger
	done, err := l.beginPlanning(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	own, err := l.lodgeTower(m, float64(bytes))
	if err != nil {
		return nil, err
	}
	before := m.Status().Plan.Context
	m.group.loop.do(func(ctx context.Context) {
		loop := m.group.loop
		if !loop.halting && slices.Contains(loop.models, m) {
			loop.resize(ctx, m, own)
		}
		loop.divideMemory(ctx)
	})
	if now := m.Status().Plan.Context; now < before {
		m.notice(fmt.Sprintf("the context is now %d tokens, to make room for the vision tower", now))
	}
	l.held.Add(bytes)
	return func() { l.held.Add(-bytes) }, nil
}

// lodgeTower enters one in the ledger. It returns the plan that follows, if the model has the group to itself.
func (l *ledger) lodgeTower(m *Model, bytes float64) (*plan.Plan, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.tenants[m]
	switch {
	case t == nil:
		return nil, fmt.Errorf("%w: the model has no plan now; try again once it has its ranks back", plan.ErrNoRoom)
	case t.Homes[0].OnGPU: // the ledger knows nothing of that host's memory
		free := machine.ReadMemory()
		return nil, towerRefusal(bytes, bytes-float64(min(free.Free, free.FreeInGroup)))
	}
	tenants, capacity := slices.Collect(maps.Values(l.tenants)), l.capacity
	if l.owner.single {
		tenants, capacity = []*plan.Tenant{t}, map[plan.Home]float64{}
		for i, home := range t.Homes {
			capacity[home] = t.Request.Nodes[i].Free
		}
	}
	for other, tenant := range l.tenants {
		if s := other.Status(); s != nil && !other.isDraft {
			tenant.Keep(s.Plan.Context, other.Leader.Longest())
		}
	}
	t.Tower = bytes
	if err := towerRefusal(bytes, plan.Shortfall(tenants, t.Homes[0], capacity[t.Homes[0]])); err != nil {
		t.Tower = 0
		return nil, err
	}
	if !l.owner.single {
		return nil, nil
	}
	return plan.Divide(tenants, capacity)[0], nil
}

func towerRefusal(bytes, lacking float64) error {
	if lacking <= 0 {
		return nil
	}
	return fmt.Errorf("%w: the vision tower needs %.0f MB on rank 0, which is %.0f MB more than is left there; free some memory, or ask for a shorter context",
		plan.ErrNoRoom, bytes/1e6, max(1, lacking/1e6))
}
