package schedule

// Pieces returns how many the plan has.
func (p *Plan) Pieces() int { return 1 }

// Piece returns the steps of one piece.
func (p *Plan) Piece(int) []Step { return p.Steps }
