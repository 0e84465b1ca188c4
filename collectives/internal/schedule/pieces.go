package schedule

// A long plan may fall into pieces, the same number on every rank. No piece writes what
// another uses, except in Scratch, and a message pairs up within its piece. So they may run
// at once, each with a Scratch of its own, which keeps a link full for a rank that seldom
// looks at it. A plan with a root has only one.

// cut begins a new piece, after a whole round.
func (p *Plan) cut() {
	if len(p.Steps) > 0 {
		p.cuts = append(p.cuts, len(p.Steps))
	}
}

// Pieces returns how many the plan has.
func (p *Plan) Pieces() int { return len(p.cuts) + 1 }

// Piece returns the steps of one piece.
func (p *Plan) Piece(i int) []Step {
	steps := p.Steps
	if i < len(p.cuts) {
		steps = steps[:p.cuts[i]]
	}
	if i > 0 {
		steps = steps[p.cuts[i-1]:]
	}
	return steps
}
