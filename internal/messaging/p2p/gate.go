package p2p

// Gate is a barrier as a Task: up a tree and down again. It goes through rank 0 where
// ranks share cores, as Collective.Barrier does.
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
		}
	default:
		return false
	}
	return true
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
