package schedule

// Broadcast copies count elements of width bytes from root's Out to every rank's.
func (p *Plan) Broadcast(root, count, width int) {
	if p.repeats(broadcasting, root, count, width) {
		return
	}
	t, atOnce := p.treeFrom(root, count, width, false)
	p.down(t, out, count, atOnce)
}
