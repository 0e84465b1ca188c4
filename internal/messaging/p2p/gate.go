package p2p

import "context"

// Gate is a barrier as a Task: up a binomial tree and down again, on one link for each
// member. Where ranks share cores, all are children of rank 0.
type Gate struct{ rounds int }

// Advance implements Task.
func (gate *Gate) Advance(_ int, turn *Collective) (more bool) {
	g := turn.group
	gate.rounds++
	switch gate.rounds {
	case 1:
		for child := range g.children {
			turn.Recv(child, nil, Fold{})
		}
	case 2:
		if g.rank != 0 {
			turn.Send(g.parent(), nil)
			turn.Recv(g.parent(), nil, Fold{})
		}
	case 3:
		for child := range g.children {
			turn.Send(child, nil)
			more = true
		}
		return more // a leaf is through, whatever befalls the group now
	default:
		return false
	}
	return true
}

// PassGate goes through a Gate, and waits for that.
func (c *Collective) PassGate(ctx context.Context) error {
	for gate := new(Gate); gate.Advance(0, c); {
		if err := c.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (g *Group) parent() int {
	if g.shape.Crowded {
		return 0
	}
	return g.rank & (g.rank - 1)
}

func (g *Group) children(yield func(member int) bool) {
	size := len(g.members)
	if g.shape.Crowded {
		for child := 1; g.rank == 0 && child < size && yield(child); {
			child++
		}
		return
	}
	for step := 1; g.rank&step == 0 && g.rank+step < size && yield(g.rank+step); {
		step *= 2
	}
}
