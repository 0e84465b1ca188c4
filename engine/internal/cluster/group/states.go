package group

import "slices"

// publish tells the roster what each rank is doing.
func (g *Group) publish() {
	var states []RankState
	for rank := range g.comm.Size() {
		s := RankState{Member: g.comm.Member(rank), State: Idle}
		for _, m := range g.models {
			if m.displacement != nil {
				s.State = Loading
			} else if m.worker != nil && (rank == 0 || m.Status().Plan.Shares[rank].Layers.Len() > 0) {
				s.State = Working
			}
		}
		states = append(states, s)
	}
	g.roster.publish(g.comm, states)
}

func (g *Group) publishLoss(loss error) {
	states := slices.Clone(g.roster.present)
	for _, member := range g.lost {
		if s := stateOf(states, member); s != nil {
			s.State, s.Why = Lost, loss.Error()
		}
	}
	g.roster.publish(g.comm, states)
}
