package schedule

// Barrier ends on no rank before it has begun on all.
func (p *Plan) Barrier() {
	if p.repeats(meeting, 0, 0, 0) {
		return
	}
	switch {
	case p.crowded && p.size > 2:
		p.allReduceByStar(0)
	case p.twoLevels():
		local := p.treeOver(p.neighbours(), binomial)
		p.up(local, out, 0, 0, 0)
		if local.parent == noParent {
			p.disseminate(p.leaders())
		}
		p.down(local, out, 0, 0)
	default:
		p.disseminate(p.everyone())
	}
}

// disseminate doubles, in each round, the ranks that each has heard of.
func (p *Plan) disseminate(t team) {
	for distance := 1; distance < t.size; distance *= 2 {
		p.send(t.next(-distance), out, 0)
		p.recv(t.next(distance), out, 0)
		p.wait()
	}
}
