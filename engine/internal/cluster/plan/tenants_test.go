package plan_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/cluster/plan/plantest"
)

func TestTenantsNeverExceedTheMemory(t *testing.T) {
	const program = 32 << 20
	crowds := 0
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var nodes []plan.Node
		var homes []plan.Home
		capacity := map[plan.Home]float64{}
		for rank := range 1 + random.IntN(3) {
			node := plan.Node{Host: "a", Free: float64(1+random.IntN(4)) * (1 << 30), Read: 1e10, Multiply: 1e10}
			nodes, homes = append(nodes, node), append(homes, plan.Home{Rank: 2 * rank})
			capacity[homes[rank]] = node.Free
		}
		var tenants []*plan.Tenant
		for range 5 {
			model := plantest.Llama{Layers: 4 << random.IntN(4), Width: 2048, Heads: 16, KVHeads: 4, HeadDim: 128, FeedForward: 4096, Vocab: 32000, Block: 32, BytesPerWeight: 0.6}
			r := plan.Request{
				Shape: model.Shape(), Nodes: plan.Beside(tenants, nodes, homes), Split: []string{plan.Auto, plan.Tensor, plan.Pipeline}[random.IntN(3)],
				Context: 2048 << random.IntN(7), Exact: random.IntN(4) == 0,
			}
			p, err := plan.Choose(r)
			if err != nil {
				continue
			}
			tenants = append(tenants, plan.NewTenant(r, p, homes))
			plans := plan.Divide(tenants, capacity)
			if len(tenants) == 1 && (plans[0].Context != p.Context || math.Abs(plans[0].Shares[0].StateBytes-p.Shares[0].StateBytes) > 1) {
				t.Errorf("seed %d: alone, a context of %d becomes %d", seed, p.Context, plans[0].Context)
			}
			for rank, node := range nodes {
				taken := float64(program)
				for i, p := range plans {
					s := p.Shares[rank]
					taken += s.WeightBytes + s.WorkBytes + s.StateBytes
					if s.Layers.Len() > 0 || tenants[i].Request.Nodes[rank].Occupied {
						taken -= program
					}
				}
				if taken > node.Free+1 {
					t.Errorf("seed %d: %d models take %.0f of %.0f bytes", seed, len(plans), taken, node.Free)
				}
			}
			for i, p := range plans {
				if p.Context < tenants[i].Context || p.Context > tenants[i].Request.Context || !p.Budget.Holds(p.State.Least(p.Context)) {
					t.Errorf("seed %d: a context of %d, where %d are to be kept", seed, p.Context, tenants[i].Context)
				}
			}
		}
		if len(tenants) > 2 {
			crowds++
		}
	}
	if crowds < 20 {
		t.Errorf("only %d cases have three models", crowds)
	}
}

func TestAnOpenTextKeepsItsRoom(t *testing.T) {
	var tenant plan.Tenant
	for open, want := range map[int]int{0: 4096, 10_000: 11_024, 32_000: 32_768} {
		tenant.Keep(32_768, open)
		if tenant.Context != want {
			t.Errorf("%d open tokens keep %d, want %d", open, tenant.Context, want)
		}
	}
}
