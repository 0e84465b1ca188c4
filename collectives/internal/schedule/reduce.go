package schedule

// Reduce combines count elements of width bytes from every rank's In into
// root's Out.
func (p *Plan) Reduce(root, count, width int) {
	if p.repeats(reducing, root, count, width) {
		return
	}
	t, atOnce := p.treeFrom(root, count, width, p.Ordered)
	sums, room := out, count
	switch {
	case p.size == 1:
		p.copy(out, in, count)
	case p.rank != root && len(t.children) > 0:
		room = min(2*atOnce, count) // one segment leaves while the next is made
		sums = p.reserve(room)
	}
	p.up(t, sums, room, count, atOnce)
}
